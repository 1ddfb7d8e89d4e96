package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

func (r *target) done(format string, args ...any) {
	r.reporting.Lock()
	defer r.reporting.Unlock()
	r.options.Done(fmt.Sprintf(format, args...))
}

func (r *target) warn(format string, args ...any) {
	r.reporting.Lock()
	defer r.reporting.Unlock()
	r.options.Warn(fmt.Sprintf(format, args...))
}

func (r sweeper) reportRemoval(ctx context.Context, s sweep, t *kube.Type, obj kube.Object, m removal) {
	key, what := kube.KeyOf(t, obj), strings.Join(slices.Concat(m.finalizers, m.annotations), ", ")
	skipsCleanup := obj.Deleting() && len(m.finalizers) > 0
	if s.dryRun {
		r.done("%s: would remove %s", key, what)
		if skipsCleanup {
			r.warn("%s is being deleted, and would lose its cleanup", key)
		}
		return
	}
	r.done("%s: removed %s", key, what)
	if !skipsCleanup {
		return
	}
	r.warn("%s was being deleted, and its cleanup has not finished", key)
	// A hook's log goes with its Job, so the cluster is told as well. A namespace
	// that is being deleted takes no Events, and the state's then stands in.
	message := fmt.Sprintf("tend release removed %s from %s before its cleanup had finished", strings.Join(m.finalizers, ", "), key)
	err := r.raiseSkipped(ctx, message, corev1.ObjectReference{
		APIVersion: t.APIVersion(), Kind: t.Kind, Namespace: obj.Namespace(), Name: obj.Name(), UID: types.UID(obj.UID()),
	})
	if err != nil {
		err = r.raiseSkipped(ctx, message, corev1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: r.namespace, Name: state.ConfigMapName(r.instance)})
	}
	if err != nil {
		r.warn("no Event records that: %v", err)
	}
}

func (r sweeper) raiseSkipped(ctx context.Context, message string, about corev1.ObjectReference) error {
	now := metav1.Now()
	_, err := r.clients.Core.Events(cmp.Or(about.Namespace, metav1.NamespaceDefault)).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: r.instance + "-release-"},
		InvolvedObject: about, Source: corev1.EventSource{Component: r.instance},
		Type: corev1.EventTypeWarning, Reason: "CleanupSkipped", Message: message,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	return err
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func describe(finalizers []state.Finalizer) []string {
	var lines []string
	for _, f := range finalizers {
		lines = append(lines, fmt.Sprintf("%s on %s (rule %s)", f.Name, f.Type, f.Rule))
	}
	return lines
}
