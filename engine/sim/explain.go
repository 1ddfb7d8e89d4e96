package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// Explanation is where one object stands under each rule of its type.
type Explanation struct {
	// Object is "Kind namespace/name".
	Object   string `json:"object"`
	Deleting bool   `json:"deleting"`
	// Deletion is set if it is being deleted.
	Deletion *Deletion `json:"deletion,omitempty"`
	Verdicts []Verdict `json:"rules"`
	// Parents are the objects for which rules apply this one. Theirs is the verdict on its prune.
	Parents []string `json:"parents,omitempty"`
	// OtherRules are the rules that are for other types.
	OtherRules []string `json:"otherRules,omitempty"`
	// Errors and Warnings are those that belong to no Verdict.
	Errors   []Problem `json:"errors,omitempty"`
	Warnings []Problem `json:"warnings,omitempty"`
}

// Verdict is where an object stands under one rule.
type Verdict struct {
	Rule    string `json:"rule"`
	Matched bool   `json:"matched"`
	// Preempted is set if an earlier rule deletes the object before this one has seen it.
	Preempted bool `json:"preempted,omitempty"`
	// Limited is set if the rule has a limit, which the other objects may use up.
	Limited bool `json:"limited,omitempty"`
	// Trace says what decided and with which values, a line for each clause and entry.
	Trace []string `json:"trace,omitempty"`
	// Step is the cleanup step that holds the finalizer, and why. Reported is
	// the same from the running instance, which knows how its calls fared.
	Step     string   `json:"step,omitempty"`
	Reported string   `json:"reported,omitempty"`
	Stuck    bool     `json:"stuck,omitempty"`
	Errors   []string `json:"errors,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Held are the changes that a halt, a pause or keep-until holds back, with the cause as their Reason.
	Held []Change `json:"held,omitempty"`
	// Changes are those due now and those at the next time that any are, if no
	// other object changes. An HTTP call or a Job is the last: its result is unknown.
	Changes []Change `json:"changes,omitempty"`
}

// Explain explains the object TYPE/NAME or TYPE/NAMESPACE/NAME, with the type in any spelling that kubectl takes.
// With nil for in.Rules, it says only what holds an object that is being deleted.
func Explain(ctx context.Context, in Input, object string) (*Explanation, error) {
	parts := strings.Split(object, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return nil, fmt.Errorf("%q names no object: want TYPE/NAME or TYPE/NAMESPACE/NAME", object)
	}
	if in.Rules == nil {
		in.Rules, in.stateless = &rules.Set{}, true
	}
	in.locates = true
	s, err := open(ctx, in)
	if err != nil {
		return nil, err
	}
	if s.stateAbsent && s.Named {
		s.warnings = append(s.warnings, Problem{Message: fmt.Sprintf(
			"there is no instance %s in %s, so this is for a new one, with no timer, halt or pause; check --instance and --state-namespace",
			s.Cluster.Instance, s.Cluster.StateNamespace)})
	}
	s.readsMore = true
	t, err := s.lookUpInScope(parts[0])
	if err != nil {
		return nil, err
	}
	explanation := &Explanation{Verdicts: []Verdict{}}
	t, explanation.OtherRules = s.narrowTo(t)
	s.listsVolumes = s.Rules.KeepsVolumes()
	if err := s.load(ctx, onlyWildcard{s.origin, t}, t); err != nil {
		return nil, err
	}
	key, err := s.find(ctx, t, parts[1:])
	if err != nil {
		return nil, err
	}
	explanation.Object, explanation.Deleting = key.String(), s.cluster.Get(key).Deleting()
	explanation.Parents = parentsOf(s.cluster.Get(key))
	if explanation.Deleting {
		if explanation.Deletion, err = s.explainDeletion(ctx, key); err != nil {
			return nil, err
		}
	}
	explanation.Errors, explanation.Warnings = s.errors, s.warnings
	e := explainer{snapshot: s, Explanation: explanation}
	if err := e.follow(ctx, key); err != nil {
		return nil, err
	}
	return explanation, nil
}

func parentsOf(child kube.Object) (parents []string) {
	for key := range child.Map("metadata", "annotations") {
		if applied, _ := state.DecodeApplied(child.Text("metadata", "annotations", key)); applied.For != "" && strings.Contains(key, state.AppliedPrefix("")) {
			parents = append(parents, applied.For)
		}
	}
	slices.Sort(parents)
	return slices.Compact(parents)
}

// narrowTo drops the rules and the state of other types, which spares reading
// their objects. It returns the type at the version that the rules use, and the rules dropped.
func (s *snapshot) narrowTo(t *kube.Type) (_ *kube.Type, others []string) {
	same := func(other *kube.Type) bool { return other.GroupResource() == t.GroupResource() }
	narrow := *s.Rules
	narrow.Rules = nil
	for _, rule := range s.Rules.Rules {
		types := s.typesOf(rule.Resources)
		if rule.Wildcard {
			types = s.origin.Wildcard()
		}
		i := slices.IndexFunc(types, same)
		if i < 0 {
			others = append(others, rule.Name)
			continue
		}
		if narrow.Rules == nil {
			t = types[i]
		}
		only := *rule
		if !rule.Wildcard {
			only.Resources = []rules.Resource{{Group: t.Group, Version: t.Version, Resource: t.Resource}}
			only.Omitted = slices.DeleteFunc(slices.Clone(rule.Resources), func(r rules.Resource) bool { return t.Is(r.Group, r.Resource) })
		}
		narrow.Rules = append(narrow.Rules, &only)
	}
	s.Rules = &narrow
	own := state.Type(t.GroupResource())
	s.state.Finalizers = slices.DeleteFunc(s.state.Finalizers, func(f state.Finalizer) bool { return f.Type != own })
	s.state.Annotated = slices.DeleteFunc(s.state.Annotated, func(other state.Type) bool { return other != own })
	return t, others
}

func (s *snapshot) typesOf(resources []rules.Resource) (types []*kube.Type) {
	for _, resource := range resources {
		if t, err := s.origin.Resolve(resource); err == nil {
			types = append(types, t)
		}
	}
	return types
}

// onlyWildcard is a catalog in which "*" stands for one type.
type onlyWildcard struct {
	kube.Catalog
	only *kube.Type
}

func (c onlyWildcard) Wildcard() []*kube.Type { return []*kube.Type{c.only} }

// find returns the one object that NAME or NAMESPACE/NAME stands for.
func (s *snapshot) find(ctx context.Context, t *kube.Type, path []string) (kube.Key, error) {
	objects, err := s.cluster.Find(ctx, index.Query{Type: t})
	if err != nil {
		return kube.Key{}, err
	}
	var keys []kube.Key
	for _, obj := range objects {
		if obj.Name() == path[len(path)-1] && (len(path) == 1 || obj.Namespace() == path[0]) {
			keys = append(keys, kube.KeyOf(t, obj))
		}
	}
	slices.SortFunc(keys, kube.Key.Compare)
	switch {
	case len(keys) == 1:
		return keys[0], nil
	case len(keys) > 1:
		return kube.Key{}, fmt.Errorf("%d namespaces have a %s named %s: pick one, as in %s/%s/%s",
			len(keys), t.Kind, keys[0].Name, strings.ToLower(t.Kind), keys[0].Namespace, keys[0].Name)
	case len(s.Cluster.Namespaces) > 0:
		return kube.Key{}, fmt.Errorf("there is no %s %s in %s", t.Kind, strings.Join(path, "/"), strings.Join(s.Cluster.Namespaces, " or "))
	}
	return kube.Key{}, fmt.Errorf("there is no %s %s", t.Kind, strings.Join(path, "/"))
}

// explainer follows one object through time.
type explainer struct {
	*snapshot
	*Explanation
	// called has the calls that are listed and left unanswered.
	called []string
	ahead  *lookAhead
}

func (e *explainer) follow(ctx context.Context, key kube.Key) error {
	for _, rule := range e.Rules.Rules {
		e.verdict(rule.Name).Limited = rule.Limit != rules.Limit{}
	}
	driver := memory.NewDriverFor(key, e.cluster, e.program, memory.Hooks{
		Unread:  e.unread(),
		Explain: true, Intercept: e.holdCalls, Changed: e.changed, Reconciled: e.reconciled,
	})
	for e.ahead = newLookAhead(e.Now, 0); ; {
		if err := driver.Settle(ctx); err != nil {
			return err
		}
		open := slices.ContainsFunc(e.Verdicts, func(v Verdict) bool { return !e.hasFuture(&v) })
		if !open || driver.NextWake().IsZero() || e.ahead.exhausted(driver) {
			return nil
		}
		e.cluster.SetTime(driver.NextWake())
	}
}

func (e *explainer) hasFuture(v *Verdict) bool {
	return len(v.Changes) > 0 && v.Changes[len(v.Changes)-1].At.After(e.Now)
}

func (e *explainer) verdict(rule string) *Verdict {
	i := slices.IndexFunc(e.Verdicts, func(v Verdict) bool { return v.Rule == rule })
	if i < 0 {
		i, e.Verdicts = len(e.Verdicts), append(e.Verdicts, Verdict{Rule: rule})
	}
	return &e.Verdicts[i]
}

func (e *explainer) holdCalls(c *change.Change) (change.Result, error) {
	if !c.Op.Effects().Calls {
		return change.Result{}, nil
	}
	if !slices.Contains(e.called, c.CallKey) {
		e.called = append(e.called, c.CallKey)
		e.changed(c)
	}
	return change.Result{Status: change.Running, Reason: "it has yet to succeed"}, nil
}

func (e *explainer) changed(c *change.Change) {
	v, listed := e.verdict(c.Rule), newChange(c, e.cluster.Now()).withVolumes(e.storage.keptBy(c, e.cluster.Now()))
	if !e.hasFuture(v) || listed.At.Equal(v.Changes[len(v.Changes)-1].At) {
		v.Changes = append(v.Changes, listed)
	}
}

// reconciled keeps each rule's first verdict: later ones see changes that have not happened.
func (e *explainer) reconciled(key kube.Key, outcome plan.Outcome) {
	e.ahead.reconciled(outcome)
	e.noteHeld(outcome)
	if e.cluster.Now().After(e.Now) {
		return
	}
	after := e.cluster.Get(key)
	deleted := !e.Deleting && (after == nil || after.Deleting())
	for _, found := range outcome.Verdicts {
		if v := e.verdict(found.Rule); v.Trace == nil {
			v.Preempted = v.Preempted || deleted && !found.Matched && found.Trace == nil
			v.Matched, v.Step, v.Stuck = found.Matched, found.Step, found.Stuck
			v.Trace, v.Reported = found.Trace, e.reportedStep(found.Rule, key)
		}
	}
	for _, problem := range outcome.Problems {
		v := e.verdict(problem.Rule)
		list := &v.Errors
		if problem.Warning {
			list = &v.Warnings
		}
		if !slices.Contains(*list, problem.Message) {
			*list = append(*list, problem.Message)
		}
	}
}

func (e *explainer) reportedStep(rule string, key kube.Key) string {
	reported, _ := e.stored.Status() // It only adds detail.
	for _, status := range reported.Rules {
		for _, cleanup := range status.Cleanups {
			if status.Name == rule && cleanup.Object == key.String() {
				return cleanup.Step
			}
		}
	}
	return ""
}
