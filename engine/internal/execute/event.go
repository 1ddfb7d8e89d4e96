package execute

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

var events = kube.Intern(kube.Type{
	GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "events"}, Kind: "Event", Namespaced: true,
})

// DeletedReason is that of the Event which follows a removal.
const DeletedReason = "Deleted"

// Event raises an Event on an object. It writes directly, where client-go's
// recorder would drop the Events of a burst without a word.
func (a *API) Event(ctx context.Context, key kube.Key, uid string, notice change.Event, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	namespace := cmp.Or(key.Namespace, metav1.NamespaceDefault)
	if key.Type.IsNamespace() && a.namespaced {
		namespace = key.Name
		if notice.Reason == DeletedReason {
			namespace = a.stateNamespace // The Namespace itself takes no more Events.
		}
	}
	stem := key.Name
	if len(stem) > 200 || len(validation.IsDNS1123Subdomain(stem)) > 0 {
		stem = strings.ToLower(key.Type.Kind)
	}
	involved := map[string]any{"apiVersion": key.Type.APIVersion(), "kind": key.Type.Kind, "name": key.Name, "uid": uid}
	if namespace != metav1.NamespaceDefault || key.Namespace != "" {
		involved["namespace"] = namespace
	}
	stamp := now.UTC().Format(time.RFC3339)
	_, err := a.create(ctx, kube.Key{Type: events, Namespace: namespace}, kube.Object{
		"apiVersion": "v1", "kind": "Event",
		"metadata":       map[string]any{"name": fmt.Sprintf("%s.%016x", stem, rand.Uint64())},
		"involvedObject": involved,
		"type":           notice.Type, "reason": notice.Reason, "message": kube.Truncate(notice.Message, change.MaxEventMessage),
		"source": map[string]any{"component": a.instance}, "reportingComponent": a.instance,
		"firstTimestamp": stamp, "lastTimestamp": stamp, "count": 1,
	}, false, &expr.Fields{})
	// A namespace that is going takes no more Events, and nobody is left to read them.
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
