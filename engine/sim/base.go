package sim

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/rbac"
)

// The values of Change.Delta.
const (
	deltaAdded   = "added"
	deltaRemoved = "removed"
	deltaMoved   = "moved"
)

// openWithBase opens the input so that its types include those that only the base names.
func openWithBase(ctx context.Context, options Options) (*snapshot, error) {
	if options.Base == nil {
		return open(ctx, options.Input)
	}
	in, both := options.Input, *options.Rules
	both.Rules, in.Rules = slices.Concat(both.Rules, options.Base.Rules), &both
	s, err := open(ctx, in)
	if err == nil {
		s.Rules = options.Rules
	}
	return s, err
}

// under returns a snapshot of the same origin for other rules. It has no objects yet.
func (s *snapshot) under(ctx context.Context, base *rules.Set) *snapshot {
	before := new(*s)
	before.Rules, before.errors, before.warnings = base, nil, nil
	before.program = before.bind(ctx, base, s.origin)
	// Where no instance has said so, take it that the base runs and has added its finalizers.
	if s.stateAbsent || len(s.Objects) > 0 {
		s.state.Finalizers = before.program.State().Finalizers
		s.stored.Data = map[string]string{
			state.StateKey: state.Encode(before.program.State()), state.HoldsKey: state.Encode(before.program.Guards.Ledger.Snapshot(s.Now, true)),
		}
	}
	s.readsMore = s.readsMore || before.program.ListsContents
	return before
}

func (s *snapshot) addNeeds(needed needs) {
	for t, fields := range memory.Needs(s.program) {
		if needed[t] == nil {
			needed[t] = &expr.Fields{}
		}
		needed[t].Merge(fields)
	}
}

// contentOf tells apart two changes of one kind to one object.
func contentOf(c *change.Change) string {
	if job, is := c.Op.(change.Job); is {
		return state.HashJSON(job.Object["spec"]) // Its name differs from run to run.
	}
	if content := c.Content(); content != nil {
		return state.HashJSON(content)
	}
	if c.Op.Effects().Destroys {
		return state.HashJSON([]any{c.Op, c.Archive})
	}
	return state.HashJSON(c.Op)
}

func (f *forecast) noteMatch(key kube.Key, verdict plan.Verdict) {
	if f.options.Base == nil || !verdict.Matched || f.cluster.Now().After(f.Now) {
		return
	}
	if f.matched[verdict.Rule] == nil {
		f.matched[verdict.Rule] = map[kube.Key]bool{}
	}
	f.matched[verdict.Rule][key] = true
}

// compareWith runs both forecasts, and keeps of this one what differs.
func (f *forecast) compareWith(ctx context.Context, before *forecast) (*Result, error) {
	old, err := before.run(ctx)
	if err != nil {
		return nil, err
	}
	result, err := f.run(ctx)
	if err != nil {
		return nil, err
	}
	result.Changes = differing(old.Changes, result.Changes, before.contents, f.contents)
	result.Held = differing(old.Held, result.Held, nil, nil)
	result.Waiting = slices.DeleteFunc(result.Waiting, func(p Problem) bool { return slices.Contains(old.Waiting, p) })
	for _, problem := range old.Errors {
		if problem.Name == "" && !slices.Contains(result.Errors, problem) {
			problem.Message = "the base fails, so its plan may be incomplete: " + problem.Message
			result.Warnings = append(result.Warnings, problem)
		}
	}
	for _, rule := range f.Rules.Rules {
		if was := predecessor(rule, before.Rules, f.Rules); was != nil && f.shows(rule.Name) {
			matches := fmt.Sprintf("objects that match now: %d", len(before.matched[was.Name]))
			result.RestartedTimers = append(result.RestartedTimers, restartedTimers(was, rule, matches)...)
			result.RepeatedCalls = append(result.RepeatedCalls, repeatedCalls(was, rule, matches)...)
		}
	}
	result.GainedPermissions = f.gainedPermissions(before.Rules)
	return result, nil
}

// differing pairs the changes of two plans, whichever rule makes them, and returns those that are not the same.
// The contents are those of the changes, where they are known.
func differing(old, current []Change, oldContents, contents []string) []Change {
	type effect struct {
		action, group, object string
		dry                   bool
		// These two are empty when pairing changes that have moved.
		at      int64
		content string
	}
	effectOf := func(changes []Change, contents []string, i int, exact bool) effect {
		c := changes[i]
		e := effect{action: c.Action, group: path.Dir(c.APIVersion), object: c.Object(), dry: c.DryRun}
		if exact {
			e.at = c.At.Unix()
		}
		if exact && contents != nil {
			e.content = contents[i]
		}
		return e
	}
	different := []Change{}
	pairedOld, paired := make([]bool, len(old)), make([]bool, len(current))
	for _, exact := range []bool{true, false} {
		open := map[effect][]int{}
		for i := range old {
			if e := effectOf(old, oldContents, i, exact); !pairedOld[i] {
				open[e] = append(open[e], i)
			}
		}
		for i, c := range current {
			e := effectOf(current, contents, i, exact)
			// Other content at the same time is no move.
			if paired[i] || len(open[e]) == 0 || !exact && old[open[e][0]].At.Equal(c.At) {
				continue
			}
			twin := open[e][0]
			open[e], pairedOld[twin], paired[i] = open[e][1:], true, true
			if !exact {
				c.Delta, c.BaseAt = deltaMoved, old[twin].At
				different = append(different, c)
			}
		}
	}
	different = slices.Concat(different, unpaired(old, pairedOld, deltaRemoved), unpaired(current, paired, deltaAdded))
	slices.SortStableFunc(different, compareChanges)
	return different
}

func unpaired(changes []Change, paired []bool, delta string) (rest []Change) {
	for i, c := range changes {
		if c.Delta = delta; !paired[i] {
			rest = append(rest, c)
		}
	}
	return rest
}

// predecessor finds a rule in the base: by name, by a former name, or else as a dropped rule with the same selection.
func predecessor(rule *rules.Rule, base, current *rules.Set) *rules.Rule {
	for _, is := range []func(*rules.Rule) bool{
		func(old *rules.Rule) bool { return old.Name == rule.Name },
		func(old *rules.Rule) bool { return slices.Contains(rule.RenamedFrom, old.Name) },
		func(old *rules.Rule) bool {
			kept := slices.ContainsFunc(current.Rules, func(r *rules.Rule) bool { return r.Name == old.Name })
			return !kept && old.ConditionHash == rule.ConditionHash && slices.Equal(typeNames(old), typeNames(rule))
		},
	} {
		if i := slices.IndexFunc(base.Rules, is); i >= 0 {
			return base.Rules[i]
		}
	}
	return nil
}

// forgets reports whether a rule has a new name, and leaves behind what was stored under the old one.
func forgets(was, rule *rules.Rule) bool {
	return was.Name != rule.Name && !slices.Contains(rule.RenamedFrom, was.Name)
}

func renamed(was *rules.Rule) string {
	return "the rule was named " + was.Name + "; renamedFrom avoids that"
}

func typeNames(rule *rules.Rule) (names []string) {
	for _, r := range rule.Resources {
		names = append(names, r.Resource+"."+r.Group)
	}
	slices.Sort(names)
	return names
}

func restartedTimers(was, rule *rules.Rule, matches string) []Problem {
	var cause string
	switch {
	case was.For == 0 || rule.For == 0:
		return nil
	case was.ConditionHash != rule.ConditionHash || !slices.Equal(typeNames(was), typeNames(rule)):
		cause = "its selection is edited"
	case forgets(was, rule):
		cause = renamed(was)
	default:
		return nil
	}
	return []Problem{{Rule: rule.Name, Message: fmt.Sprintf("its timers of %s start again, since %s (%s)", expr.FormatDuration(rule.For), cause, matches)}}
}

// recorded lists the actions and steps that an object remembers having done. A notice stands for its steps.
func recorded(rule *rules.Rule) []*rules.Action {
	all := rule.AllActions()
	return slices.DeleteFunc(slices.Clone(all), func(a *rules.Action) bool {
		return a.Notice == nil && !a.Effects().Records ||
			slices.ContainsFunc(all, func(announced *rules.Action) bool {
				return announced.Notice != nil && slices.Contains(announced.Steps(), a)
			})
	})
}

func repeatedCalls(was, rule *rules.Rule, matches string) (calls []Problem) {
	old, current := recorded(was), recorded(rule)
	has := func(actions []*rules.Action, a *rules.Action) bool {
		return slices.ContainsFunc(actions, func(other *rules.Action) bool { return other.ID == a.ID })
	}
	for _, a := range current {
		replaces := func(before *rules.Action) bool { return before.Verb.Name() == a.Verb.Name() && !has(current, before) }
		var cause string
		switch {
		case !has(old, a) && slices.ContainsFunc(old, replaces):
			cause = "it is edited; an id keeps an entry's identity"
		case has(old, a) && forgets(was, rule):
			cause = renamed(was)
		default:
			continue
		}
		where := "runs again (" + matches + ")"
		if a.Notice != nil {
			where = "gives its notice again (" + matches + ")"
		} else if !slices.Contains(rule.Actions, a) {
			where = "runs again in unfinished cleanups"
		}
		calls = append(calls, Problem{Rule: rule.Name, Message: fmt.Sprintf("the %s at %s %s, since %s", a.Verb.Name(), a.Position, where, cause)})
	}
	return calls
}

// gainedPermissions has a line for each type on which the rules need more than the base did.
func (s *snapshot) gainedPermissions(base *rules.Set) (lines []string) {
	of := func(set *rules.Set) []rbac.Permission {
		return rbac.Permissions(set, s.Cluster.Instance, s.Cluster.StateNamespace, s.Cluster.Namespaces)
	}
	had, verbs := of(base), map[string][]string{}
	for _, p := range of(s.Rules) {
		if slices.ContainsFunc(had, func(old rbac.Permission) bool { return covers(old, p) }) {
			continue
		}
		on := path.Join(schema.GroupResource{Group: p.Group, Resource: p.Resource}.String(), p.Subresource)
		if p.Resource == "*" {
			on = "every type"
		}
		if p.Namespace != "" {
			on += " in " + p.Namespace
		}
		if verbs[on] == nil {
			lines = append(lines, on)
		}
		verbs[on] = append(verbs[on], p.Verb)
	}
	slices.Sort(lines)
	for i, on := range lines {
		lines[i] = strings.Join(verbs[on], ", ") + " on " + on
	}
	return lines
}

func covers(had, p rbac.Permission) bool {
	sameType := had.Resource == "*" || had.Group == p.Group && had.Resource == p.Resource && had.Subresource == p.Subresource
	return sameType && had.Verb == p.Verb && (had.Namespace == "" || had.Namespace == p.Namespace) && (had.Name == "" || had.Name == p.Name)
}
