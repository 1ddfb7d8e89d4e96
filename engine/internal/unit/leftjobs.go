package unit

import (
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/execute"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// inheritJobs takes on the Jobs of earlier leaders, so that those are cancelled which no rule wants any longer.
func (s *session) inheritJobs(set *rules.Set) {
	runsJobs := func(rule *rules.Rule) bool {
		return slices.ContainsFunc(rule.AllActions(), func(a *rules.Action) bool { return a.Verb.Name() == "job" })
	}
	if s.options.DryRun || !slices.ContainsFunc(set.Rules, runsJobs) {
		return
	}
	s.running.Go(func() {
		_ = wait.PollUntilContextCancel(s.ctx, time.Minute, true, func(ctx context.Context) (bool, error) {
			jobs, err := execute.FindJobs(ctx, s.fenced, s.options.Cluster)
			s.log.Advise("cannot look for Jobs that are no longer wanted", err)
			for _, job := range jobs {
				s.inheritJob(job)
			}
			return err == nil, nil
		})
	})
}

// inheritJob leaves the decision to a reconcile of the Job's object. In any doubt about which that is, the Job runs on.
func (s *session) inheritJob(job execute.LeftJob) {
	program := s.inForce.binding.Load().program
	kind, name, _ := strings.Cut(job.Object, " ")
	types := slices.DeleteFunc(slices.Clone(program.Subjects()), func(t *kube.Type) bool { return t.Kind != kind })
	if job.Call.Key == "" || len(types) != 1 || program.IsUnaccounted(job.Call.Rule) ||
		slices.ContainsFunc(program.Unbound(), func(u bind.Unbound) bool { return u.Rule == job.Call.Rule }) {
		return
	}
	owner := kube.Key{Type: types[0], Name: name}
	if namespace, name, namespaced := strings.Cut(name, "/"); namespaced {
		owner.Namespace, owner.Name = namespace, name
	}
	s.calls.Inherit(owner, job.Call, func() {
		if err := job.Remove(s.ctx, s.api); err != nil && s.ctx.Err() == nil {
			s.options.Logger.Warn("cannot cancel a Job", "rule", job.Call.Rule, "error", err)
		}
	})
	s.queue.Add(owner)
}
