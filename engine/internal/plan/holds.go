package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

var errCounting = fmt.Errorf("counting for haltAbove: %w", ErrPending)

// Held is a change that a halt, a type's new version, a pause or keep-until holds back.
type Held struct {
	Change *change.Change
	Cause  string
	// Approvable is set if `tend approve` would let it go.
	Approvable bool
}

// enlist tells the ledger of the rules, once their rankings are final.
func (p *Program) enlist() {
	inForce := make([]holds.Rule, len(p.rules))
	for i, rule := range p.rules {
		rule.customReads = customReads(rule)
		inForce[i] = rule.forHolds()
	}
	p.config.Holds.Enlist(inForce, p.config.Now)
}

func (r *boundRule) forHolds() holds.Rule {
	return holds.Rule{Rule: r.Rule, Ranking: r.ranking, Reads: r.customReads, TimersSince: r.activeSince}
}

// customReads has the paths that a deleting rule reads of custom types, but for those that every version has.
func customReads(rule *boundRule) map[*kube.Type][][]string {
	if !slices.ContainsFunc(rule.all, func(a *action) bool { return a.effects.Destroys || a.effects.Prunes }) {
		return nil
	}
	var reads map[*kube.Type][][]string
	note := func(types []*kube.Type, fields *expr.Fields) {
		paths := slices.DeleteFunc(leafPaths(fields, nil), func(path []string) bool {
			return path[0] == "metadata" || path[0] == "apiVersion" || path[0] == "kind"
		})
		for _, t := range types {
			if _, builtin := rules.FindBuiltin(t.Group, t.Resource); !builtin && len(paths) > 0 {
				put(&reads, t, append(reads[t], paths...))
			}
		}
	}
	note(rule.subjects, rule.Reads.Object)
	for _, name := range slices.Sorted(maps.Keys(rule.lookups)) {
		note(rule.lookups[name].types, rule.Reads.Related[name])
	}
	return reads
}

func leafPaths(fields *expr.Fields, above []string) (paths [][]string) {
	if fields == nil {
		return nil
	}
	if len(fields.Children) == 0 && len(above) > 0 {
		return [][]string{above}
	}
	for _, key := range slices.Sorted(maps.Keys(fields.Children)) {
		paths = append(paths, leafPaths(fields.Children[key], append(slices.Clip(above), key))...)
	}
	return paths
}

// judge trips or ends the rule's halt. All that is due hears of a new one.
func (r *ruleRun) judge() holds.Verdict {
	if r.rule.Limit.HaltAbove == nil {
		return holds.Free
	}
	verdict, tripped := r.program.config.Holds.Judge(r.rule.forHolds(), r.Now)
	if tripped {
		r.out.Others = append(r.out.Others, slices.SortedFunc(slices.Values(r.rule.ranking.DueKeys()), kube.Key.Compare)...)
	}
	return verdict
}

// ReviewHalts ends the halts that no reconcile would, because their rules have no objects left.
func (p *Program) ReviewHalts(ctx context.Context, cache Reader, now time.Time) {
	for _, rule := range p.rules {
		if _, reason := p.config.Holds.Halt(rule.Name); reason == "" || rule.Limit.HaltAbove == nil {
			continue
		}
		if !rule.ranking.Count().Complete {
			unread := false
			for _, t := range rule.ranking.Unlisted(rule.subjects) {
				objects, err := cache.Find(ctx, index.Query{Type: t})
				if err == nil {
					rule.ranking.AddType(t, objects)
				}
				unread = unread || errors.Is(err, ErrPending)
			}
			if !unread {
				rule.ranking.CompleteIfEmpty()
			}
		}
		p.config.Holds.Judge(rule.forHolds(), now)
	}
}

// Halt implements guard.Facts.
func (s *submission) Halt() (change.Result, error) {
	r := s.by.view.run
	ledger, rule := r.program.config.Holds, r.rule.forHolds()
	reason, unchecked := ledger.SchemaHold(rule)
	if unchecked {
		return change.Result{Status: change.Deferred, Reason: "until the new version of a type is checked"}, nil
	}
	verdict := holds.Free
	if !r.cleaning {
		if r.unranked != nil {
			return change.Result{}, r.unranked
		}
		verdict = r.judge()
	}
	if verdict == holds.Halted && reason == "" {
		when := "at once"
		if within := rule.Limit.Within; within > 0 {
			when = "within " + expr.FormatDuration(within)
		}
		reason = fmt.Sprintf("more than %s of the matching objects are due for deletion %s (limit.haltAbove)", rule.Limit.HaltAbove, when)
	}
	switch {
	case verdict == holds.Counting:
		return change.Result{}, errCounting
	case reason != "" && !ledger.Approved(rule, s.Object.UID(), r.Now):
		s.Withheld, s.approvable = "halted: "+reason, true
		return change.Result{}, change.General(errors.New(s.Withheld))
	case rule.Limit.HaltAbove != nil && !r.cleaning && len(r.writes) > 0 && !r.rule.dry && !rule.Ranking.Place(r.Key).Due:
		// If objects went in the reconcile whose write made them due, none would ever be counted.
		return change.Hold("until limit.haltAbove has counted it", r.Now.Add(time.Second)), nil
	}
	return change.Result{}, nil
}

// Count implements guard.Facts.
func (s *submission) Count() (undo func()) {
	r := s.by.view.run
	if r.rule.Limit.Within == 0 || s.DryRun || r.cleaning {
		return func() {}
	}
	return r.program.config.Holds.CountDelete(r.rule.Name, r.Key, s.Object.UID(), r.Now)
}

// Pause implements guard.Facts.
func (s *submission) Pause() change.Result {
	if s.Withheld = s.reconcile.program.Paused(s.Change); s.Withheld != "" {
		return change.Hold(s.Withheld, time.Time{})
	}
	return change.Result{}
}

// Paused says why a pause holds a change back, if one does.
func (p *Program) Paused(c *change.Change) string {
	pause, paused := p.config.Holds.Requests().PauseOf(c.Rule)
	if !paused || c.Kind == change.KindAddFinalizer || c.Kind == change.KindBookkeeping {
		return ""
	}
	// `tend release` asks for this ahead of an upgrade that would strand the finalizer.
	if c.Kind == change.KindRemoveFinalizer && !c.Object.Deleting() && slices.ContainsFunc(p.config.Drain, func(f state.Finalizer) bool {
		return f.Type == typeOf(c.Key.Type) && c.Object.HasFinalizer(f.Name) && !c.Content().HasFinalizer(f.Name)
	}) {
		return ""
	}
	return pause.String()
}

// timeoutFrom is when a cleanup's timeout starts, were that otherwise at start. A pause starts it anew when it ends.
func (r *ruleRun) timeoutFrom(start time.Time) (from time.Time, paused bool) {
	requests := r.program.config.Holds.Requests()
	_, paused = requests.PauseOf(r.rule.Name)
	return later(start, later(requests.Resumed[r.rule.Name], requests.Resumed[state.AllRules])), paused
}

// noteHeld lists a change that a guard has withheld.
func (r *ruleRun) noteHeld(s *submission) {
	if s.Withheld != "" {
		r.verdict.Held = append(r.verdict.Held, Held{s.Change, s.Withheld, s.approvable})
	}
}

// standHolds adds to a standing what holds its rule back.
func (p *Program) standHolds(rule *boundRule, standing *Standing) {
	ledger := p.config.Holds
	since, halt := ledger.Halt(rule.Name)
	schema, _ := ledger.SchemaHold(rule.forHolds())
	standing.Halted, standing.Held = cmp.Or(schema, halt), state.HeldList{Digest: rule.Digest, Halt: since}
	if rule.Limit.HaltAbove != nil {
		count := rule.ranking.Count()
		standing.Counting, standing.Held.Due = !count.Complete, count.Due
	}
	if pause, paused := ledger.Requests().PauseOf(rule.Name); paused {
		standing.Paused = pause.String()
	}
}
