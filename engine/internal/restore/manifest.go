package restore

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// manifest is an archived object without what the server and controllers gave it.
// Controllers add their finalizers again, and one that nobody adds would hold its next deletion for good.
func manifest(archived kube.Object, keepUntil time.Time) *unstructured.Unstructured {
	obj := kube.Object(runtime.DeepCopyJSON(archived))
	delete(obj, "status")
	drop(obj.Map("metadata"), "uid", "resourceVersion", "generation", "managedFields", "selfLink",
		"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences", "finalizers")
	spec, annotations := obj.Map("spec"), obj.Map("metadata", "annotations")
	for key := range annotations {
		if instance, isState := instanceOf(key); isState && !isAppliedMark(key) && key != state.LineageAnnotation(instance) ||
			key == state.DeletesAtAnnotation || key == state.DeletesByAnnotation {
			delete(annotations, key)
		}
	}
	delete(obj.Map("metadata", "labels"), kube.RestoringLabel)
	switch kindOf(obj) {
	case "Service":
		if spec["clusterIP"] != corev1.ClusterIPNone {
			drop(spec, "clusterIP", "clusterIPs")
		}
		dropNodePorts(obj, archived.Objects("metadata", "managedFields"))
	case "Job.batch":
		if spec["manualSelector"] != true {
			delete(spec, "selector")
			// The server gives a Job that has no labels those of its Pods.
			if reflect.DeepEqual(obj.Map("metadata", "labels"), obj.Map("spec", "template", "metadata", "labels")) {
				delete(obj.Map("metadata"), "labels")
			}
			for _, labels := range []map[string]any{obj.Map("metadata", "labels"), obj.Map("spec", "template", "metadata", "labels")} {
				drop(labels, "controller-uid", "batch.kubernetes.io/controller-uid")
			}
		}
		if isFinishedJob(archived) {
			obj = obj.Merged(kube.Nest(true, "spec", "suspend"))
		}
	case "Pod":
		drop(spec, "nodeName", "priority", "ephemeralContainers")
		isToken := func(entry kube.Object) bool { return strings.HasPrefix(entry.Text("name"), "kube-api-access-") }
		dropEntries(spec, "volumes", isToken)
		for _, container := range slices.Concat(obj.Objects("spec", "containers"), obj.Objects("spec", "initContainers")) {
			dropEntries(container, "volumeMounts", isToken)
		}
	case "PersistentVolumeClaim":
		delete(annotations, "pv.kubernetes.io/bind-completed")
	case "ResourceQuota":
		maps.Copy(obj.Map("spec", "hard"), overdrawn(archived))
	case "PersistentVolume":
		drop(obj.Map("spec", "claimRef"), "uid", "resourceVersion")
	case "ServiceAccount":
		dropEntries(obj, "secrets", func(secret kube.Object) bool { return isGeneratedToken(secret.Text("name"), obj.Name()) })
	case "Secret":
		// The token was issued to an account that is gone. Kubernetes fills in a new one.
		if obj.Text("type") == string(corev1.SecretTypeServiceAccountToken) {
			delete(annotations, corev1.ServiceAccountUIDKey)
			delete(obj.Map("data"), corev1.ServiceAccountTokenKey)
		}
	}
	return &unstructured.Unstructured{Object: obj.Merged(kube.Nest(marks(archived, keepUntil), "metadata", "annotations"))}
}

// dropNodePorts leaves a Service only the node ports that a field manager chose.
func dropNodePorts(service kube.Object, managers []kube.Object) {
	chosen := func(path ...string) bool {
		return slices.ContainsFunc(managers, func(manager kube.Object) bool {
			return kube.Object(manager.Map("fieldsV1", "f:spec")).Field(path...) != nil
		})
	}
	for _, port := range service.Objects("spec", "ports") {
		if !chosen("f:ports", fmt.Sprintf(`k:{"port":%v,"protocol":%q}`, port["port"], port.Text("protocol")), "f:nodePort") {
			delete(port, "nodePort")
		}
	}
	if !chosen("f:healthCheckNodePort") {
		delete(service.Map("spec"), "healthCheckNodePort")
	}
}

func portIsTaken(err error) bool {
	answer, is := errors.AsType[*apierrors.StatusError](err)
	return is && answer.ErrStatus.Details != nil && answer.ErrStatus.Details.Kind == "Service" &&
		slices.ContainsFunc(answer.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool {
			return strings.HasSuffix(cause.Field, ".nodePort") && strings.Contains(cause.Message, "already allocated")
		})
}

func isBlankDefaultAccount(obj kube.Object) bool {
	live := &unstructured.Unstructured{Object: obj}
	return kindOf(live.Object) == "ServiceAccount" && live.GetName() == "default" && sameContent(live.Object, nil) &&
		len(live.GetLabels())+len(live.GetAnnotations())+len(live.GetFinalizers())+len(live.GetOwnerReferences()) == 0
}

func sameContent(a, b kube.Object) bool {
	rest := kube.Object{"apiVersion": nil, "kind": nil, "metadata": nil, "status": nil}
	return reflect.DeepEqual(a.Merged(rest), b.Merged(rest))
}

func drop(from map[string]any, keys ...string) {
	for _, key := range keys {
		delete(from, key)
	}
}

func dropEntries(from map[string]any, key string, unwanted func(kube.Object) bool) {
	if list, is := from[key].([]any); is {
		from[key] = slices.DeleteFunc(list, func(entry any) bool {
			fields, _ := entry.(map[string]any)
			return unwanted(fields)
		})
	}
}
