package rules

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// Apply keeps an object equal to its template, by server-side apply.
type Apply struct {
	Create
	Adopt, Exclusive, Replace, Prune bool
	// PruneArchive is nil when no copy of a pruned child is stored.
	PruneArchive *Archive
	// PruneOnEdit lets an edit of the rule prune without an approval.
	PruneOnEdit bool
}

// Name is "apply".
func (*Apply) Name() string { return "apply" }

func (v *Apply) syntax(a *Action) value {
	return mapping(func(f *form) {
		v.manifest(f)
		v.PruneArchive = defaultArchive()
		f.optional("adopt", "Also manage an object of that name that the entry did not make. It is never pruned.", boolean(&v.Adopt))
		f.optional("exclusive", "Also remove what other writers added outside metadata and status.", boolean(&v.Exclusive))
		f.optional("replace", "After a change to an immutable field, delete the object and make it again.", boolean(&v.Replace).then(v.checkReplace))
		f.optional("prune", "Delete the entry's objects that it no longer yields.", either(yaml.MappingNode, v.pruneOptions(a), boolean(&v.Prune)))
	}).then(func(p *parser, n *yaml.Node) {
		for key := range entries(child(n, "object", "metadata")) {
			switch key.Value {
			case "uid", "resourceVersion", "managedFields":
				p.Errorf(key, "metadata.%s is the API server's to set: leave it out", key.Value)
			}
		}
	})
}

func (v *Apply) pruneOptions(a *Action) value {
	return mapping(func(f *form) {
		f.optional("onEdit", "Also prune, with no approval, what an edit of the rule leaves out.", boolean(&v.PruneOnEdit))
		a.cascade(f)
		f.optional("archive", "Stores a copy before the prune, and keeps it this long, for `tend restore`. "+archiveDefaultDoc,
			archiveSyntax(&v.PruneArchive, func(*parser) []Resource { return []Resource{resourceOfKind(v.APIVersion, v.Kind)} }))
		a.notice(f)
	}).then(func(*parser, *yaml.Node) { v.Prune = true })
}

func (v *Apply) checkReplace(p *parser, n *yaml.Node) {
	switch of := resourceOfKind(v.APIVersion, v.Kind).groupResource(); {
	case !v.Replace:
	case slices.Contains(holdsData, of) || of == "customresourcedefinitions.apiextensions.k8s.io":
		p.Errorf(n, "a %s is never replaced, since all that it holds would go with it", v.Kind)
	case v.Object.Reads().Now:
		p.Errorf(n, "the object reads the time, so it would be replaced again and again")
	}
}

func (v *Apply) effects(a *Action) Effects {
	of := resourceOfKind(v.APIVersion, v.Kind)
	return a.withNotice("prune.notice", Effects{Prunes: v.Prune, Replaces: v.Replace, requests: []Request{
		{On: ManifestType, Resource: of, Verbs: []string{"get", "list", "watch", "create", "patch"}},
		{On: ManifestType, Resource: of, Verbs: []string{"delete"}, Only: withKey("prune", v.Prune), ArchivePath: "prune.archive", Archive: v.PruneArchive},
		{On: ManifestType, Resource: of, Verbs: []string{"delete"}, Only: Option{"replace", "true", !v.Replace}},
	}})
}
