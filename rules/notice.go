package rules

import (
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/yamldoc"
)

// Notice announces a delete, an eviction or a prune: Steps run one Period ahead of it.
type Notice struct {
	Period time.Duration
	Steps  []*Action
}

// notice declares the key of the verbs that remove.
func (a *Action) notice(f *form) {
	if a.isStep {
		f.forbidden("notice", "cannot be used in a step")
		return
	}
	// The children that go are no longer elements of forEach.
	_, prunes := a.Verb.(*Apply)
	scope := func(s *expr.Scope) { s.Each, s.Pruned = nil, prunes }
	f.optional("notice", "Announces it ahead, and waits for a period after that has succeeded.", pointer(&a.Notice, noticeSyntax).within(scope).then(func(p *parser, n *yaml.Node) {
		if a.Target != "" {
			p.Errorf(n, "notice cannot be used with target, since it is recorded on the object that goes: write a rule on the target's type")
		}
		p.rule.readsOf("").Add("metadata", "annotations", "kubetend.io/deletes-at")
	}))
}

// noticeSyntax takes a period alone for a notice whose one step is a Warning Event.
func noticeSyntax(notice *Notice) value {
	full := fullNoticeSyntax(notice)
	short := positiveDuration(&notice.Period).then(func(p *parser, n *yaml.Node) {
		message := deleteMessage
		if p.scope.Pruned {
			message = pruneMessage
		}
		roots, _ := yamldoc.Parse(strings.NewReader(`steps: [event: {type: Warning, reason: DeletionScheduled, message: "` + message + `"}]`)) // It is valid.
		written := yamldoc.CopyTo(roots[0], n)
		yamldoc.Put(written, "period", n)
		full.read(p, written)
	})
	return either(yaml.MappingNode, full, short)
}

const (
	deleteMessage = "This will be deleted at ${deletesAt}. To keep it longer, annotate it with kubetend.io/keep-until=YYYY-MM-DD."
	pruneMessage  = "At ${deletesAt}, these children will be deleted: ${pruned.join(', ')}"
)

func fullNoticeSyntax(notice *Notice) value {
	return mapping(func(f *form) {
		f.required("period", "How long after the steps have succeeded the object stays, at least.", positiveDuration(&notice.Period))
		steps := nonEmpty(actionsSyntax(&notice.Steps, true))
		f.required("steps", "What to do, in order. They can read deletesAt, and for a prune the list pruned.", steps.within(func(s *expr.Scope) { s.DeletesAt = true }))
		f.check(func(p *parser, _ *yaml.Node) {
			for _, step := range notice.Steps {
				if step.Effects().Destroys {
					p.Errorf(p.nodes[step], "a notice cannot delete or evict anything")
				}
			}
		})
	})
}

// withNotice adds what a notice does to the effects of a verb that removes. The keys of path lead to it.
func (a *Action) withNotice(path string, e Effects) Effects {
	record := patchObject
	record.Only = withKey(path, a.Notice != nil)
	e.requests, e.StepsPath = append(e.requests, record), path+".steps"
	if a.Notice != nil {
		e.steps = a.Notice.Steps
	}
	return e
}
