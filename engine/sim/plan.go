package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/rules"
)

const (
	// maxChanges keeps a forecast of rules that never rest from filling the memory.
	maxChanges    = 2_000_000
	progressEvery = 1024
)

// Options say what to plan.
type Options struct {
	Input
	// Until, if set, makes the plan a forecast to that time, in which HTTP calls
	// and Jobs succeed and no other controller runs.
	Until time.Time
	// Only lists the rules to report on; all rules run regardless. Empty is all.
	Only []string
	// Diff fills in Change.Diff, and FindNext Result.Next.
	Diff, FindNext bool
	// InOrder lists the changes of one instant as they are made, not by object.
	InOrder bool
	// Base, if set, leaves only what differs from the plan of those rules. FindNext and InOrder then do nothing.
	Base *rules.Set
	// Cascade fills in Change.Cascade, for which it reads every type.
	Cascade bool
}

// Plan returns what the controller would do. An error means that there is no
// plan; what fails for one rule, type or object is in Result.Errors.
func Plan(ctx context.Context, options Options) (*Result, error) {
	if !options.Until.IsZero() && options.Until.Before(options.Now) {
		return nil, fmt.Errorf("the forecast would end at %s, before it starts", options.Until.Format(time.RFC3339))
	}
	s, err := openWithBase(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := s.checkRuleNames(options.Only, options.Base); err != nil {
		return nil, err
	}
	var before *snapshot
	if options.Base != nil {
		before = s.under(ctx, options.Base)
	}
	s.listsVolumes = options.Rules.KeepsVolumes() || options.Base != nil && options.Base.KeepsVolumes()
	var followed []*kube.Type
	s.widen = func(needed needs) {
		if before != nil {
			before.addNeeds(needed)
		}
		if options.Cascade {
			followed = s.needCascade(needed)
		}
	}
	if err := s.load(ctx, s.origin); err != nil {
		return nil, err
	}
	if before == nil {
		return s.forecast(options, followed).run(ctx)
	}
	// Both plans start from one reading, or a cluster that changes would seem to differ.
	before.cluster, before.storage = s.cluster.Copy(), s.storage
	options.FindNext, options.InOrder = false, true
	return s.forecast(options, followed).compareWith(ctx, before.forecast(options, followed))
}

// forecast prepares a run. Cascades follow the types given.
func (s *snapshot) forecast(options Options, followed []*kube.Type) *forecast {
	f := &forecast{
		snapshot: s, options: options,
		result: &Result{Changes: []Change{}, Errors: []Problem{}, Objects: s.objects},
		latest: map[kube.Key][]plan.Problem{}, waiting: map[kube.Key][]Problem{}, reported: map[Problem]bool{},
		matched: map[string]map[kube.Key]bool{},
	}
	f.result.Notes = f.notes()
	if options.Cascade {
		f.cascade = newCascade(s.cluster, followed, f.program.Guards.Own)
	}
	return f
}

func (s *snapshot) checkRuleNames(names []string, base *rules.Set) error {
	var known []string
	for _, rule := range slices.Concat(s.Rules.Rules, cmp.Or(base, s.Rules).Rules) {
		known = append(known, rule.Name)
	}
	for _, finalizer := range s.state.Finalizers {
		known = append(known, finalizer.Rule)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			slices.Sort(known)
			return fmt.Errorf("there is no rule %q; the rules are %s", name, strings.Join(slices.Compact(known), ", "))
		}
	}
	return nil
}

// forecast collects what a driver does.
type forecast struct {
	*snapshot
	options Options
	driver  *memory.Driver
	result  *Result

	// latest has the problems of each object's last reconcile at this instant. Those of
	// earlier reconciles depend on the order, and may be mended before the rules rest.
	latest   map[kube.Key][]plan.Problem
	waiting  map[kube.Key][]Problem
	reported map[Problem]bool
	held     heldChanges
	// cascade is set under Options.Cascade.
	cascade *cascade
	// Under Options.Base, contents has that of each change, and matched the objects that each rule matches at the start.
	contents []string
	matched  map[string]map[kube.Key]bool
	// ahead and foundNext are set while looking past the end. foundNext stops the driver.
	ahead     *lookAhead
	foundNext context.CancelFunc
}

func (f *forecast) run(ctx context.Context) (*Result, error) {
	for _, problem := range f.errors {
		f.report(&f.result.Errors, problem)
	}
	for _, problem := range f.warnings {
		f.report(&f.result.Warnings, problem)
	}
	f.driver = memory.NewDriver(f.cluster, f.program, memory.Hooks{Changed: f.changed, Reconciled: f.reconciled, Unread: f.unread()})
	err := f.advance(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		f.result.Errors = append(f.result.Errors, Problem{Message: err.Error()})
	}
	for key, steps := range f.waiting {
		if f.cluster.Get(key) != nil {
			f.result.Waiting = append(f.result.Waiting, steps...)
		}
	}
	if !f.options.InOrder {
		slices.SortStableFunc(f.result.Changes, compareChanges)
	}
	for _, problems := range [][]Problem{f.result.Errors, f.result.Warnings, f.result.Waiting} {
		slices.SortFunc(problems, compareProblems)
	}
	if f.options.FindNext && err == nil {
		f.findNext(ctx)
	}
	return f.result, ctx.Err()
}

// advance settles each instant at which something falls due, up to the end.
func (f *forecast) advance(ctx context.Context) error {
	for {
		err := f.driver.Settle(ctx)
		f.collectProblems()
		f.result.Held = append(f.result.Held, f.held.collect(f.cluster.Now(), f.shows)...)
		next := f.driver.NextWake()
		if err != nil || next.IsZero() || next.After(f.options.Until) {
			return err
		}
		if len(f.result.Changes) > maxChanges {
			return fmt.Errorf("the forecast stops at %s, after %d changes", f.cluster.Now().Format(time.RFC3339), len(f.result.Changes))
		}
		f.cluster.SetTime(next)
	}
}

func (f *forecast) findNext(ctx context.Context) {
	ctx, f.foundNext = context.WithCancel(ctx)
	defer f.foundNext()
	f.ahead = newLookAhead(f.cluster.Now(), f.objects)
	for !f.driver.NextWake().IsZero() {
		if f.ahead.exhausted(f.driver) {
			f.result.QuietUntil = f.cluster.Now().Truncate(time.Second)
			return
		}
		f.cluster.SetTime(f.driver.NextWake())
		if err := f.driver.Settle(ctx); err != nil {
			if endless, is := errors.AsType[*memory.EndlessError](err); is {
				f.result.QuietUntil = endless.At.Truncate(time.Second)
			}
			return
		}
	}
}

func (f *forecast) shows(rule string) bool {
	return rule == "" || len(f.options.Only) == 0 || slices.Contains(f.options.Only, rule)
}

func (f *forecast) changed(c *change.Change) {
	kept := f.storage.keptBy(c, f.cluster.Now())
	var dependents []Dependent
	if f.cascade != nil {
		dependents = f.cascade.follow(c, f.cluster, kept)
	}
	if !f.shows(c.Rule) {
		return
	}
	listed := newChange(c, f.cluster.Now()).withVolumes(kept)
	if f.options.Diff {
		listed.Diff = diff(c, secretFields(c.Key.Type, f.options.Rules, f.options.Base))
	}
	listed.Cascade = dependents
	if f.options.Base != nil {
		f.contents = append(f.contents, contentOf(c))
	}
	if f.foundNext == nil {
		f.result.Changes = append(f.result.Changes, listed)
	} else if f.result.Next == nil {
		f.result.Next = &listed
		f.foundNext()
	}
}

func (f *forecast) reconciled(key kube.Key, outcome plan.Outcome) {
	if f.ahead != nil {
		f.ahead.reconciled(outcome)
		return
	}
	if f.driver.Reconciles()%progressEvery == 0 {
		f.progress(fmt.Sprintf("planning %s: %d changes so far", f.cluster.Now().Format(time.DateTime), len(f.result.Changes)))
	}
	if len(outcome.Problems) > 0 {
		f.latest[key] = outcome.Problems
	} else {
		delete(f.latest, key)
	}
	f.held.reconciled(key, outcome)
	delete(f.waiting, key)
	for _, verdict := range outcome.Verdicts {
		f.noteMatch(key, verdict)
		if verdict.Step != "" && f.shows(verdict.Rule) {
			f.waiting[key] = append(f.waiting[key], newProblem(key, verdict.Rule, verdict.Step))
		}
	}
}

func (f *forecast) collectProblems() {
	for key, problems := range f.latest {
		for _, p := range problems {
			problem, list := newProblem(key, p.Rule, p.Message), &f.result.Errors
			if p.General {
				problem.Namespace, problem.Name = "", ""
			}
			if p.Warning {
				list = &f.result.Warnings
			}
			f.report(list, problem)
		}
	}
	clear(f.latest)
}

func (f *forecast) report(list *[]Problem, problem Problem) {
	if f.reported[problem] || !f.shows(problem.Rule) {
		return
	}
	f.reported[problem] = true
	if now := f.cluster.Now(); now.After(f.Now) {
		problem.At = now.UTC().Truncate(time.Second)
	}
	*list = append(*list, problem)
}
