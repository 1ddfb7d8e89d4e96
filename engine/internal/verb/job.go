package verb

import (
	"strings"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// jobTTL, in seconds, sees to a Job whose object went away while tend was down.
const jobTTL = int64(24 * 60 * 60)

type job struct {
	*rules.Job
	binding Binding
}

func (v job) Decide(in Input) (Decision, error) {
	b := v.binding
	defaults := kube.Nest("Never", "template", "spec", "restartPolicy")
	defaults["ttlSecondsAfterFinished"] = jobTTL
	// A Job's name ends up in a label, so it has 63 characters at most.
	prefix := "tend-" + strings.TrimRight(b.Rule[:min(len(b.Rule), 40)], "-") + "-"
	spec, err := in.renderMap("spec", v.Spec)
	if err != nil {
		return Decision{}, err
	}
	namespace, name := b.StateNamespace, prefix+in.CallKey[:16]
	if v.Namespace != nil {
		if namespace, err = in.required("namespace", v.Namespace); err != nil {
			return Decision{}, err
		}
	}
	decision := in.change(change.KindJob, "runs Job "+namespace+"/"+name, change.Job{Object: kube.Object{
		"apiVersion": "batch/v1", "kind": "Job",
		"metadata": map[string]any{
			"name": name, "namespace": namespace,
			"labels":      map[string]any{state.JobInstance: b.Instance, state.JobRule: b.Rule},
			"annotations": map[string]any{kube.IgnoreAnnotation: "true", state.JobOwner: b.StateNamespace, state.JobObject: in.Subject.Key.String()},
		},
		"spec": map[string]any(defaults.Merged(spec)),
	}})
	if mask := in.mask(v.Spec, spec); mask != nil {
		decision.Change.Mask = change.Mask{"spec": map[string]any(mask)}
	}
	return decision, nil
}
