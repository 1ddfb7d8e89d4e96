package rules

import (
	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Delete deletes now.
type Delete struct {
	Propagation        metav1.DeletionPropagation
	GracePeriodSeconds *int64
	// Archive is nil for `archive: false`.
	Archive *Archive
}

// Name is "delete".
func (*Delete) Name() string { return "delete" }

func (v *Delete) syntax(a *Action) value {
	return mapping(func(f *form) {
		a.target(f)
		v.options(a, f)
	})
}

// options declares what both deletes take.
func (v *Delete) options(a *Action, f *form) {
	// Without a policy, the server would orphan a Job's Pods.
	v.Propagation = metav1.DeletePropagationBackground
	f.optional("propagation", "What becomes of dependents. Default: Background.", oneOf(&v.Propagation, "Background", "Foreground", "Orphan"))
	f.optional("gracePeriodSeconds", "Overrides the object's own grace period.", pointer(&v.GracePeriodSeconds, seconds))
	f.optional("archive", "Stores a copy before the delete, and keeps it this long, for `tend restore`. "+archiveDefaultDoc,
		archiveSyntax(&v.Archive, func(p *parser) []Resource { return p.rule.changedTypes(a) }))
	a.cascade(f)
	a.notice(f)
}

// cascade declares the key that turns off the look at what would go with an object.
func (a *Action) cascade(f *form) {
	var word string
	f.optional("cascade", "With unchecked, a spared object that would go with the one removed does not hold that back.",
		oneOf(&word, "unchecked").then(func(*parser, *yaml.Node) { a.CascadeUnchecked = true }))
}

func (v *Delete) effects(a *Action) Effects {
	requests := []Request{{On: ItemType, Verbs: []string{"delete"}, ArchivePath: "archive", Archive: v.Archive}}
	return a.withNotice("notice", Effects{Destroys: true, requests: requests})
}
