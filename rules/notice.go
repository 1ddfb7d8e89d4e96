package rules

import (
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

// Notice announces a delete or an eviction: Steps run one Period ahead of it.
type Notice struct {
	Period time.Duration
	Steps  []*Action
}

// notice declares the key of the verbs that destroy.
func (a *Action) notice(f *form) {
	if a.isStep {
		f.forbidden("notice", "cannot be used in a step")
		return
	}
	f.optional("notice", "Announces it ahead, and waits for a period after that has succeeded.", pointer(&a.Notice, noticeSyntax).then(func(p *parser, n *yaml.Node) {
		if a.Target != "" {
			p.Errorf(n, "notice cannot be used with target, since it is recorded on the object that goes: write a rule on the target's type")
		}
		p.rule.readsOf("").Add("metadata", "annotations", "kubetend.io/deletes-at")
	}))
}

func noticeSyntax(notice *Notice) value {
	return mapping(func(f *form) {
		f.required("period", "How long after the steps have succeeded the object stays, at least.", positiveDuration(&notice.Period))
		steps := nonEmpty(actionsSyntax(&notice.Steps, true))
		f.required("steps", "What to do, in order. They can read deletesAt.", steps.within(func(s *expr.Scope) { s.DeletesAt = true }))
		f.check(func(p *parser, _ *yaml.Node) {
			for _, step := range notice.Steps {
				if step.Effects().Destroys {
					p.Errorf(p.nodes[step], "a notice cannot delete or evict anything")
				}
			}
		})
	})
}

// withNotice adds what a notice does to the effects of a verb that destroys.
func (a *Action) withNotice(e Effects) Effects {
	record := patchObject
	record.Only = withKey("notice", a.Notice != nil)
	e.requests, e.StepsPath = append(e.requests, record), "notice.steps"
	if a.Notice != nil {
		e.steps = a.Notice.Steps
	}
	return e
}
