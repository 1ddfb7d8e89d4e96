package execute

import (
	"context"
	"errors"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
)

// HTTP implements change.Executor.
func (x Executor) HTTP(ctx context.Context, c *change.Change, op change.HTTP) (change.Result, error) {
	// A call that is held back here has not been attempted, so no cleanup times out on it.
	if left := x.Web.quietFor(c.Rule, op); left > 0 && !x.Calls.begun(c.CallKey) {
		until := x.Now.Add(left + time.Second).Truncate(time.Second)
		return change.Hold("the host has asked for no calls until "+kube.Timestamp(until), until), nil
	}
	// Accept belongs to this reconcile, which the call outlives.
	request, web, rule, key, whole := op, x.Web, c.Rule, c.CallKey, op.Accept != nil
	request.Accept = nil
	call, result, err := x.call(ctx, c, func(ctx context.Context) (change.Response, error) { return web.Call(ctx, rule, request, key, whole) })
	if err != nil || result.Waits() {
		return result, err
	}
	if result, err = op.Answered(call.response); err == nil {
		result.Answer.Age = time.Since(call.at).Truncate(time.Second)
	}
	return result, err
}

// Job implements change.Executor.
func (x Executor) Job(ctx context.Context, c *change.Change, op change.Job) (change.Result, error) {
	api, logger, rule, key := x.API, x.Logger, c.Rule, kube.KeyOf(kube.Jobs, op.Object)
	calls, callKey, hidden, job := x.Calls, c.CallKey, c.Mask != nil, marked(c, op.Object)
	_, result, err := x.call(ctx, c, func(wanted context.Context) (change.Response, error) {
		// If the create were cut short, it could reach the server after the delete.
		uid, err := api.createJob(ctx, key, keepingOutput(job))
		if err == nil {
			err = api.followJob(wanted, &jobPods{core: api.core, job: key, uid: uid, hidden: hidden, stalls: func(why string) { calls.stalls(callKey, why) }})
		}
		if errors.Is(context.Cause(wanted), errUnwanted) && !errors.Is(err, errNamesake) {
			if err := api.removeJob(ctx, key, uid); err != nil && ctx.Err() == nil {
				logger.Warn("cannot cancel a Job", "rule", rule, "error", err)
			}
		}
		return change.Response{}, err
	})
	if result.Status == change.Running && !result.Stalled {
		result = op.Running()
	}
	return result, err
}

// call runs an HTTP call or a Job in the background, or returns how it has ended.
func (x Executor) call(ctx context.Context, c *change.Change, run work) (outcome, change.Result, error) {
	if err := x.BeforeCall(); err != nil {
		return outcome{}, change.Result{}, err
	}
	call, result := x.Calls.do(ctx, c, run, x.AfterCall)
	return call, result, call.err
}
