package restore

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/kubetend/tend/engine/internal/kube"
)

func isFinishedJob(obj kube.Object) bool {
	return kindOf(obj) == "Job.batch" && (obj.ConditionIsTrue("Complete") || obj.ConditionIsTrue("Failed"))
}

// finish gives a finished Job its status back, and only then resumes it. So it does not run, wherever this stops.
func (r *Restorer) finish(ctx context.Context, client dynamic.ResourceInterface, archived kube.Object) (detail string) {
	if !isFinishedJob(archived) {
		return ""
	}
	options := metav1.UpdateOptions{FieldManager: writeOptions.FieldManager}
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if r.DryRun {
			return nil
		}
		live, err := client.Get(ctx, archived.Name(), metav1.GetOptions{})
		if err == nil && !isFinishedJob(live.Object) {
			live.Object["status"] = archived["status"]
			live, err = client.UpdateStatus(ctx, live, options)
		}
		if err != nil || !isFinishedJob(live.Object) || archived.Field("spec", "suspend") == true || kube.Object(live.Object).Field("spec", "suspend") != true {
			return err
		}
		if err = unstructured.SetNestedField(live.Object, false, "spec", "suspend"); err == nil {
			_, err = client.Update(ctx, live, options)
		}
		return err
	})
	if err != nil {
		return "it had finished, and is left suspended so that it does not run again: " + err.Error()
	}
	return "as finished, so it does not run again"
}
