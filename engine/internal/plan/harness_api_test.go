package plan_test

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
)

// This file alone calls the planner and implements its ports, so that a change to its API ends here.

type (
	program        = bind.Program
	config         = bind.Config
	objectMemory   = plan.Memory
	outcome        = plan.Outcome
	problem        = plan.Problem
	backgroundCall = change.Call
	standing       = bind.Standing
)

// Answers that a fault may give and that are no failure.
var (
	// notYet is a cache that is still filling, a call that is running or a write that is deferred.
	notYet       = change.ErrPending
	errConflict  = errors.New("conflict")
	errImmutable = errors.New("immutable")
)

// bind replaces the program as a reload does, and stores its state. It returns the types to reconcile again.
func (w *world) bind(set *rules.Set, catalog kube.Catalog, refilledKinds []string) []*kube.Type {
	config := w.config
	config.Now = w.now
	next := bind.Bind(set, catalog, config)
	again := next.Inherit(w.program, func(t *kube.Type) bool { return slices.Contains(refilledKinds, t.Kind) })
	w.program = next
	w.config.State = w.program.State()
	return again
}

func (w *world) subjects() []*kube.Type { return w.program.Subjects() }

func (w *world) invalidate(key kube.Key) { w.program.Invalidate(key) }

func (w *world) standing(rule string) standing {
	standings := w.program.Standings()
	return standings[slices.IndexFunc(standings, func(s standing) bool { return s.Name == rule })]
}

// reconcile runs the planner once on the cache's version of an object.
func (w *world) reconcile(key kube.Key, known *objectMemory) outcome {
	return plan.Reconcile(w.t.Context(), w.program, plan.Input{
		Key: key, Object: w.cache.Get(key), Now: w.now, Memory: known, ClockDoubt: w.clockDoubt, PruneGrace: w.pruneGrace,
		Writer: writer{w, key}, Archiver: writer{w, key},
		Contents: func(_ context.Context, of kube.Key, _ *kube.Type) ([]kube.Item, error) {
			return w.server.Marked(of), w.fault(key, "contents")
		},
		Readers: view.Readers{
			Cache: reader(func(query index.Query) ([]kube.Object, error) {
				w.subscriptions.Add(key, query)
				return w.readCache(key, query)
			}),
			Unwatched: reader(func(query index.Query) ([]kube.Object, error) { return w.readCache(key, query) }),
			Live:      reader(func(query index.Query) ([]kube.Object, error) { return w.readLive(key, query) }),
			Admit:     func(rule string) bool { return w.fault(key, "admit "+rule) == nil },
		},
	})
}

// foresee is what the first rule would remove on account of an object, unless keep spares that.
func (w *world) foresee(item kube.Item) []removal.Removal {
	rule := w.program.Subject(item.Key.Type).Rules[0]
	if rule.Keep != nil {
		if place := rule.Ranking.Place(item.Key); place.Ranked && place.Position < rule.Keep.Newest {
			return nil
		}
	}
	source := &view.Source{Readers: &view.Readers{Cache: w.cache, Unwatched: w.cache}, Context: w.t.Context(), Program: w.program, Rule: rule, Now: w.now, Overlay: &view.Overlay{}}
	return removal.Foresee(source.Aside(rule, item), removal.Given{TimerStart: rule.Annotation.TimerStart(item)}).Removals
}

type reader func(index.Query) ([]kube.Object, error)

func (r reader) Find(_ context.Context, query index.Query) ([]kube.Object, error) { return r(query) }

// writer carries out the changes of one reconcile on the API server.
type writer struct {
	*world
	subject kube.Key
}

func (w writer) Apply(ctx context.Context, c *change.Change) (result change.Result, err error) {
	sent := request{text: describe(c), at: w.now, callKey: c.CallKey, call: c.Call(), confirmed: c.Confirmed, archive: archiveOf(c)}
	w.requests = append(w.requests, sent)
	switch err := w.fault(w.subject, sent.text); {
	case errors.Is(err, errImmutable):
		return change.MustReplace(), nil
	case errors.Is(err, errConflict):
		return change.Result{Status: change.Conflict}, nil
	case errors.Is(err, notYet) && c.Op.Effects().Calls:
		return change.Result{Status: change.Running}, nil
	case errors.Is(err, notYet):
		return change.Result{Status: change.Deferred}, nil
	case err != nil:
		return result, err
	}
	w.server.SetTime(w.now)
	w.noteWritten(c.Key.Type)
	if op, calls := c.Op.(change.HTTP); calls && !c.DryRun {
		result, err = op.Answered(w.responseTo(c.Reason))
	} else {
		result, err = w.server.Apply(ctx, c)
	}
	if err == nil && result.Status == change.Done && c.Kind != change.KindBookkeeping {
		w.changes = append(w.changes, sent.text)
		if c.Op.Effects().Destroys {
			w.requests[len(w.requests)-1].removes = c.Object.UID()
		}
	}
	return result, err
}

// describe spells a change as tests do: "delete Pod a/web", "http POST https://hooks.test/x" or
// "job in tend-system", with "would " before that of a dry rule.
func describe(c *change.Change) string {
	words := []string{string(c.Kind), c.Key.String()}
	switch op := c.Op.(type) {
	case change.HTTP:
		words[1] = c.Reason
	case change.Job:
		words[1] = "in " + op.Object.Namespace()
	}
	if c.DryRun {
		words = slices.Insert(words, 0, "would")
	}
	return strings.Join(words, " ")
}

// archiveOf spells what a change asks of the archive.
func archiveOf(c *change.Change) string {
	if c.Archive == nil {
		return ""
	}
	words := []string{"copy"}
	for _, item := range c.Along.Copied {
		words = append(words, "with "+item.Key.String())
	}
	for _, item := range c.Along.Named {
		words = append(words, "naming "+item.Key.String())
	}
	return strings.Join(words, ", ")
}

func (w *world) responseTo(request string) change.Response {
	response := change.Response{Status: 200}
	for part, body := range w.bodies {
		if strings.Contains(request, part) {
			response.Body = []byte(body)
		}
	}
	return response
}
