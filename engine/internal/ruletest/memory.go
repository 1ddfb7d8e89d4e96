package ruletest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/engine/internal/openapi"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/rules"
)

type inMemory struct {
	cluster *memory.Cluster
	driver  *memory.Driver
	world   *World
	// running has the object that waits for each Job, and finished the result that it has yet to collect, by CallKey.
	running  map[string]runningJob
	finished map[string]error
}

type runningJob struct {
	owner kube.Key
	call  change.Call
}

// InMemory is the Backend of `tend test`.
func InMemory(_ context.Context, setup Setup) (Cluster, error) {
	m := &inMemory{cluster: memory.NewCluster(setup.Start), world: setup.World, running: map[string]runningJob{}, finished: map[string]error{}}
	program := bind.Bind(setup.Rules, setup.Catalog, bind.Config{
		Instance: Instance, StateNamespace: StateNamespace, Live: !setup.DryRun, DryRun: setup.DryRun, Now: setup.Start,
		Schema: openapi.Offline(setup.Catalog.CRD),
	})
	if found := program.Findings().Errors; len(found) > 0 {
		return nil, found
	}
	m.driver = memory.NewDriver(m.cluster, program, memory.Hooks{Intercept: m.intercept, Changed: m.world.Changed, Reconciled: m.reconciled})
	return m, nil
}

func (m *inMemory) intercept(c *change.Change) (result change.Result, err error) {
	switch op := c.Op.(type) {
	case change.HTTP:
		address, _ := op.Address(nil) // The planner has put it together once already.
		whole, _ := op.Unhidden().Address(nil)
		response := m.world.Answer(whole)
		if status := response.Status; !slices.Contains(op.OKStatus, status) && status/100 != 2 {
			return result, fmt.Errorf("%s %s: answered %d %s", op.Method, address, status, http.StatusText(status))
		}
		return op.Answered(response)
	case change.Job:
		var done bool
		err, done = m.finished[c.CallKey]
		if !done {
			m.running[c.CallKey], result = runningJob{c.Key, c.Call()}, op.Running()
		}
		delete(m.finished, c.CallKey)
	default:
		if op.Effects().Stores && m.world.Refuses(c.Key.Type.Group, c.Key.Type.Resource, c.Key.Namespace, c.Key.Name) {
			err = errors.New(change.TestRefusal)
		} else if c.Kind == change.KindEvict {
			return m.cluster.ChargeBudget(c.Key)
		}
	}
	return result, err
}

// reconciled cancels the Jobs that are no longer wanted.
func (m *inMemory) reconciled(key kube.Key, outcome plan.Outcome) {
	maps.DeleteFunc(m.running, func(_ string, job runningJob) bool { return job.owner == key && !outcome.Calls.Wants(job.call) })
	m.world.Reconciled(key, outcome)
}

func (m *inMemory) Get(_ context.Context, key kube.Key) (kube.Object, error) {
	return m.cluster.Get(key), nil
}

func (m *inMemory) Create(_ context.Context, key kube.Key, obj kube.Object, at time.Time) error {
	_, err := m.cluster.Create(key.Type, obj, at)
	return err
}

func (m *inMemory) Patch(_ context.Context, key kube.Key, patch kube.Object) error {
	if _, found := patch["status"]; found && key.Type.HasStatus {
		if _, err := m.cluster.Patch(key, patch, "status"); err != nil {
			return err
		}
	}
	_, err := m.cluster.Patch(key, patch, "")
	return err
}

func (m *inMemory) Delete(_ context.Context, key kube.Key, grace *int64, at time.Time) error {
	_, err := m.cluster.Delete(key, rules.Delete{GracePeriodSeconds: grace}, at)
	return err
}

func (m *inMemory) Purge(_ context.Context, key kube.Key) error {
	m.cluster.Purge(key)
	return nil
}

func (m *inMemory) FinishJobs(_ context.Context, succeeded bool) (int, error) {
	var result error
	if !succeeded {
		result = errors.New("the Job failed")
	}
	maps.DeleteFunc(m.running, func(_ string, job runningJob) bool { return m.cluster.Get(job.owner) == nil })
	count := len(m.running)
	for call, job := range m.running {
		m.finished[call] = result
		m.driver.Enqueue(job.owner)
	}
	clear(m.running)
	return count, nil
}

func (m *inMemory) Settle(ctx context.Context, now time.Time) (time.Time, error) {
	m.cluster.SetTime(now)
	err := m.driver.Settle(ctx)
	return m.driver.NextWake(), err
}

func (m *inMemory) Close() error { return nil }
