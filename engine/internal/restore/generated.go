package restore

import (
	"context"
	"slices"

	"github.com/kubetend/tend/engine/internal/kube"
)

// checkGenerated reports each object that a rule had made with random() for a restored one, and that is gone for good.
func (r *Restorer) checkGenerated(ctx context.Context, all []*item) {
	for _, it := range all {
		if !it.heads() || !it.open {
			continue
		}
		for _, former := range it.copy.Generated {
			if slices.ContainsFunc(all, func(other *item) bool { return other.obj.UID() == former.UID() }) {
				continue
			}
			switch found, err := r.openNamesake(ctx, former); {
			case err != nil:
				r.report(ctx, Outcome{describe(former), Skipped, "it was generated and is not in the copy, so see for yourself that it is still there: " + err.Error()})
			case found.live == nil || !(&item{obj: former}).standsFor(found.live):
				r.report(ctx, Outcome{describe(former), Lost, "it was generated and is not in the copy; its new value does not open data that needs the old one"})
			}
		}
	}
}

// uncopiedSecrets warns of what a custom object's operator may have generated, which tend was not allowed to see.
func (it *item) uncopiedSecrets(of *kube.Type) string {
	c := it.copy
	if !it.heads() || !of.IsCustom() || c.Secrets || len(c.Volumes) == 0 || len(c.Generated) > 0 || slices.ContainsFunc(c.Contents, kube.IsGenerated) {
		return ""
	}
	return "without any Secret that it owned, since the rule lacks secrets: true; a password that its operator makes anew does not open the old data"
}
