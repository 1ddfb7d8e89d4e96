package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/rbac"
)

// The most that the RuleSets of one namespace may have together.
const maxTeamRules, maxTeamTypes = 100, 25

// ErrOverBudget is wrapped by the refusal of a RuleSet that is valid by itself.
var ErrOverBudget = errors.New("over the budget of a namespace")

// RuleSets has the texts of one namespace's RuleSets. It is safe for concurrent use.
type RuleSets struct{ texts atomic.Pointer[[]Text] }

// Put replaces all texts, and keeps the slice. Sets takes them in at its next Poll.
func (r *RuleSets) Put(texts []Text) { r.texts.Store(&texts) }

type ruleSetReader struct {
	from      *RuleSets
	delivered []Text
}

func (*ruleSetReader) Close() {}

// Poll has a RuleSet that was replaced go first, so that its successor inherits no rules.
func (r *ruleSetReader) Poll() (changed []Text, _ error) {
	texts := *r.from.texts.Load()
	for _, old := range r.delivered {
		if !slices.ContainsFunc(texts, func(t Text) bool { return t.UID == old.UID }) {
			changed = append(changed, Text{Object: old.Object, Gone: true})
		}
	}
	for _, t := range texts {
		if !slices.ContainsFunc(r.delivered, func(old Text) bool { return t.UID == old.UID && t.Revision == old.Revision }) {
			changed = append(changed, t)
		}
	}
	r.delivered = texts
	return changed, nil
}

// resumeRuleSet puts in force what a RuleSet's status has as its last good rules. Its spec then counts as an edit.
func (s *Sets) resumeRuleSet(one *set) {
	last := one.latest
	last.Files, last.Err = last.LastGood, nil
	good, err := last.Load()
	if err != nil || s.clash(&set{next: good}) != nil {
		return
	}
	good.Warnings = nil
	s.enforce(one, good, last.Files)
}

// withinBudget refuses sets that are too much for one namespace. Any of them may be nil.
func (s *Sets) withinBudget(sets []*rules.Set) error {
	if s.config.RuleSets == nil {
		return nil
	}
	all := &rules.Set{}
	for _, one := range sets {
		all.Rules = append(all.Rules, cmp.Or(one, &rules.Set{}).Rules...)
	}
	if len(all.Rules) > maxTeamRules {
		return fmt.Errorf("%d rules are %w, which is %d", len(all.Rules), ErrOverBudget, maxTeamRules)
	}
	watched := map[rules.Resource]bool{}
	for _, p := range rbac.Permissions(all, s.config.Instance, s.config.StateNamespace, s.config.Namespaces) {
		if p.Verb == "watch" && p.Rule != "" {
			watched[rules.Resource{Group: p.Group, Resource: p.Resource}] = true
		}
	}
	if len(watched) > maxTeamTypes {
		return fmt.Errorf("%d types are %w, which is %d", len(watched), ErrOverBudget, maxTeamTypes)
	}
	return nil
}

// Created is when the RuleSet that has a rule was created. It is zero for other rules.
func (s *Sets) Created(rule *rules.Rule) time.Time {
	for _, one := range s.sets {
		if one.latest.Object.Name == rule.RuleSet {
			return one.latest.Created
		}
	}
	return time.Time{}
}

// Verdict is what became of the latest text of one set.
type Verdict struct {
	Object     kube.Key
	UID        string
	Generation int64
	// Refusal is nil if that text is in force. Good is what is, and may be nil.
	Refusal   error
	Good      *rules.Set
	GoodFiles []rules.Source
}

// Verdicts has one for each set.
func (s *Sets) Verdicts() (all []Verdict) {
	for _, one := range s.sets {
		all = append(all, Verdict{one.latest.Object, one.latest.UID, one.latest.Generation, one.refusal, one.good, one.goodFiles})
	}
	return all
}
