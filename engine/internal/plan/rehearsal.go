package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/progress"
)

// rehearsal is the writer and the reader of an attempt at a cleanup that goes by the caches, and changes nothing.
type rehearsal struct {
	cache index.Reader
	// spoiled is set once the attempt has wanted a change, or a cache has had no answer.
	spoiled bool
}

func (r *rehearsal) submit(*submission) change.Attempt {
	r.spoiled = true
	return hold("for a live read")
}

func (r *rehearsal) Find(ctx context.Context, query index.Query) ([]kube.Object, error) {
	found, err := r.cache.Find(ctx, query)
	r.spoiled = r.spoiled || err != nil
	return found, err
}

// waitsByCache reports whether the caches show a cleanup with nothing to do but wait. The API server then need not
// be asked, since a change in the caches wakes the object. It works on copies, and keeps only what a wait has to say.
func (r *ruleRun) waitsByCache(a *bind.Action) bool {
	if r.in.Live == nil || !slices.ContainsFunc(a.Steps, func(step *bind.Action) bool { return step.Waits }) {
		return false
	}
	stage := &rehearsal{cache: r.in.Cache}
	trial := &reconcile{Input: *r.in, ctx: r.views.Context, program: r.program, subject: r.subject, draft: r.draft.fork(), report: report{now: r.in.Now}}
	trial.Cache, trial.Live, trial.Memory = stage, nil, r.in.Memory.clone()
	var run ruleRun
	run.begin(trial, r.rule)
	run.writer, run.journal.Verdict = stage, r.journal.Verdict
	if r.rule.Dry {
		run.record.Store = progress.InMemory(func() { stage.spoiled = true })
	}
	newCleanup(&run.workspace, &run.calls, a).run()
	run.views.Conclude()
	failed := slices.ContainsFunc(trial.report.Problems, func(p Problem) bool { return !p.Warning && !strings.HasPrefix(p.Message, stuckPrefix) })
	if stage.spoiled || failed || len(run.draft.needed) == len(r.draft.needed) {
		return false
	}
	for _, problem := range trial.report.Problems {
		r.journal.report.add(problem)
	}
	r.journal.WakeAt(trial.report.Wake)
	r.journal.Verdict, r.draft.needed, r.draft.claimed = run.journal.Verdict, run.draft.needed, run.draft.claimed
	r.calls.decided = append(r.calls.decided, run.calls.decided...)
	return true
}
