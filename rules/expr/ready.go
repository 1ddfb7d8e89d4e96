package expr

import (
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// Readiness says whether an object has reached its wanted state.
type Readiness struct {
	Ready bool
	// Failure says why it is not going to, if that is known.
	Failure string
}

// readinessFields are all that readinessOf reads.
var readinessFields = func() *Fields {
	fields := &Fields{}
	for _, path := range []string{
		"apiVersion", "kind", "status", "metadata.generation", "metadata.deletionTimestamp",
		"spec.replicas", "spec.progressDeadlineSeconds", "spec.updateStrategy", "spec.type", "spec.clusterIP", "spec.parallelism", "spec.completions",
	} {
		fields.Add(strings.Split(path, ".")...)
	}
	return fields
}()

func ready(ev *Eval, args operands) ref.Val {
	if list, isList := args[0].(traits.Lister); isList {
		all := types.True
		for i := range listLength(list) {
			one, isBool := ready(ev, operands{list.Get(types.Int(i))}).(types.Bool)
			if !isBool {
				return wrongTypes("ready", args)
			}
			all = all && one
		}
		return all
	}
	object, isMap := asObject(ev, args[0])
	if !isMap {
		return wrongTypes("ready", args)
	}
	ev.meter.spend(stepsToBegin)
	readiness, err := readinessOf(&unstructured.Unstructured{Object: object})
	if err != nil {
		return types.NewErr("ready(): %v", err)
	}
	if ev.in.Judge != nil {
		readiness = ev.in.Judge(object, readiness)
	}
	return types.Bool(readiness.Ready)
}

// readinessOf is stricter than kstatus where that calls an object current which has not done its work.
func readinessOf(obj *unstructured.Unstructured) (Readiness, error) {
	result, err := status.Compute(obj)
	if err != nil {
		return Readiness{}, err
	}
	kind := obj.GroupVersionKind().GroupKind()
	phase, _, _ := unstructured.NestedString(obj.Object, "status", "phase") // One that is no text is none.
	switch {
	case result.Status == status.FailedStatus && kind.String() == "Pod" && phase == "Pending":
		return Readiness{}, nil // kstatus goes by its own clock here, and a node may yet come.
	case result.Status == status.FailedStatus:
		return Readiness{Failure: strings.TrimSpace("has failed: " + result.Message)}, nil
	case result.Status != status.CurrentStatus:
		return Readiness{}, nil
	case kind.String() == "Pod" && phase == "Failed":
		return Readiness{Failure: "has failed"}, nil
	case kind.String() == "Job.batch":
		return Readiness{Ready: conditionOf(obj, "Complete")["status"] == "True"}, nil
	}
	// Until its controller has seen it, a custom object has no status, or the Ready of an earlier generation.
	reported, _ := obj.Object["status"].(map[string]any)
	if strings.Contains(kind.Group, ".") && !strings.HasSuffix(kind.Group, ".k8s.io") && len(reported) == 0 {
		return Readiness{}, nil
	}
	observed, tracked := conditionOf(obj, "Ready")["observedGeneration"].(int64)
	return Readiness{Ready: !tracked || observed >= obj.GetGeneration()}, nil
}

func conditionOf(obj *unstructured.Unstructured, name string) map[string]any {
	field, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "status", "conditions") // kstatus has read them.
	conditions, _ := field.([]any)
	for _, entry := range conditions {
		if entry, _ := entry.(map[string]any); entry["type"] == name {
			return entry
		}
	}
	return nil
}
