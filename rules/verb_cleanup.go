package rules

import (
	"slices"
	"time"
)

// Cleanup runs steps on an object being deleted, then removes its finalizer.
type Cleanup struct {
	Finalizer string
	// Adopted is set when the rule does not add Finalizer itself.
	Adopted bool
	Steps   []*Action
	// Timeout is zero when there is none.
	Timeout          time.Duration
	ReleaseOnTimeout bool
}

// Name is "cleanup".
func (*Cleanup) Name() string { return "cleanup" }

func (v *Cleanup) syntax(*Action) value {
	return mapping(func(f *form) {
		f.optional("finalizer", "The finalizer to remove. Default: the one that the rule adds.", literal(&v.Finalizer))
		f.optional("steps", "What to do first, in order.", actionsSyntax(&v.Steps, true))
		f.optional("timeout", "How long after deletion the cleanup counts as stuck.", positiveDuration(&v.Timeout))
		f.optional("onTimeout", "keep (default) goes on trying; release removes the finalizer.", toggle(&v.ReleaseOnTimeout, "keep", "release"))
		if v.ReleaseOnTimeout {
			f.needs("onTimeout", "timeout")
		}
	})
}

// continueOnErrors hands the action's onError to the steps that state none.
func (v *Cleanup) continueOnErrors() {
	for _, step := range v.Steps {
		if step != nil && !step.statesOnError {
			step.ContinueOnError = true
		}
	}
}

func (v *Cleanup) effects(*Action) Effects {
	return Effects{finalizes: true, StepsPath: "steps", steps: v.Steps}
}

// pairFinalizers gives each finalizer that the rule adds its one cleanup, and each cleanup its finalizer.
func (p *parser) pairFinalizers() {
	var added, cleaned []string
	for _, a := range p.rule.Actions {
		if add, ok := a.Verb.(*AddFinalizer); ok {
			if slices.Contains(added, add.Finalizer) {
				p.Errorf(p.nodes[a], "the rule already adds %s", quoted(add.Finalizer))
				continue
			}
			added = append(added, add.Finalizer)
			p.claimFinalizer(p.nodes[a], add.Finalizer, false)
		}
	}
	for _, a := range p.rule.Actions {
		cleanup, ok := a.Verb.(*Cleanup)
		if !ok {
			continue
		}
		if cleanup.Finalizer == "" && len(added) == 1 {
			cleanup.Finalizer = added[0]
		}
		cleanup.Adopted = !slices.Contains(added, cleanup.Finalizer)
		switch {
		case cleanup.Finalizer == "" && len(added) == 0:
			p.Errorf(p.nodes[a], `cleanup names no finalizer: give the rule an addFinalizer, or adopt one with "finalizer"`)
		case cleanup.Finalizer == "":
			p.Errorf(p.nodes[a], `the rule adds several finalizers, so cleanup needs "finalizer" to say which it is for`)
			return
		case slices.Contains(cleaned, cleanup.Finalizer):
			p.Errorf(p.nodes[a], "%s already has a cleanup, which would release it before this one ran; put all steps in one", quoted(cleanup.Finalizer))
		case cleanup.Adopted:
			p.claimFinalizer(p.nodes[a], cleanup.Finalizer, true)
		}
		cleaned = append(cleaned, cleanup.Finalizer)
	}
	for _, a := range p.rule.Actions {
		if add, ok := a.Verb.(*AddFinalizer); ok && !slices.Contains(cleaned, add.Finalizer) {
			p.Errorf(p.nodes[a], `addFinalizer %s has no cleanup, so nothing would ever remove it; add "- cleanup: {steps: [...]}"`, quoted(add.Finalizer))
		}
	}
}
