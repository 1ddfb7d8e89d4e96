package restore

import (
	"context"

	"github.com/kubetend/tend/engine/internal/kube"
)

func isFinishedJob(obj kube.Object) bool {
	return kindOf(obj) == "Job.batch" && (obj.ConditionIsTrue("Complete") || obj.ConditionIsTrue("Failed"))
}

const asFinished = "as finished, so it does not run again"

// finishJob gives a finished Job its status back, and only then resumes it. So it does not run, wherever this stops.
func finishJob(ctx context.Context, job *handle, archived kube.Object) (detail string) {
	err := job.setStatus(ctx, archived, isFinishedJob)
	if err == nil {
		err = job.patch(ctx, unfinishedManager, func() (kube.Object, error) {
			if !isFinishedJob(job.live) || archived.Field("spec", "suspend") == true || job.live.Field("spec", "suspend") != true {
				return nil, nil
			}
			return kube.Nest(false, "spec", "suspend"), nil
		})
	}
	if err != nil {
		return "it had finished, and is left suspended so that it does not run again: " + err.Error()
	}
	return asFinished
}

// finishRun gives a custom object its status back. Where that is a subresource, its controller has seen it without.
func finishRun(ctx context.Context, run *handle, archived kube.Object) (detail string) {
	if !run.of.HasStatus {
		return asFinished
	}
	if err := run.setStatus(ctx, archived, isFinishedRun); err != nil {
		return "without its status, so its controller may run it again: " + err.Error()
	}
	return "with its status, but its controller may have begun to run it again"
}
