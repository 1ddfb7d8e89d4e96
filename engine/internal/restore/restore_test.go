package restore

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetend/tend/engine/internal/archive"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// namespaceWith is a copy of objects, each written as "APIVERSION KIND NAME" and perhaps the name of its controller. A name is also a UID.
func namespaceWith(t *testing.T, lines ...string) archive.Copy {
	c := archive.Copy{Object: object(t, "{apiVersion: v1, kind: Namespace, metadata: {name: ns, uid: ns}}")}
	for _, line := range lines {
		words, owners := strings.Fields(line), ""
		if len(words) > 3 {
			owners = "{controller: true, uid: " + words[3] + "}"
		}
		c.Contents = append(c.Contents, object(t, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: ns, name: %s, uid: %[3]s, ownerReferences: [%s]}}", words[0], words[1], words[2], owners)))
	}
	return c
}

func TestObjectsComeAfterWhatTheyNeed(t *testing.T) {
	c := namespaceWith(t, "admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration hook operator", "a.io/v1 Operator operator",
		"apps/v1 Deployment web operator", "apps/v1 ReplicaSet web-1 web", "v1 ResourceQuota quota", "v1 Pod bare", "cilium.io/v2 CiliumNetworkPolicy deny",
		"v1 ConfigMap parent", "v1 Service child", "v1 Secret egg hen", "v1 Secret hen egg")
	c.Contents[8] = c.Contents[8].Merged(kube.Nest(state.Applied{For: "ConfigMap ns/parent"}.String(), "metadata", "annotations", "tend.kubetend.io/applied_0"))
	var names []string
	for _, it := range arrange([]archive.Copy{c}) {
		names = append(names, it.obj.Name())
	}
	if got, want := strings.Join(names, " "), "ns hen egg deny child parent bare quota web-1 web operator hook"; got != want {
		t.Errorf("the order is %s, want %s", got, want)
	}
}

func TestObjectOfALargerCopyBringsWhatItNeeds(t *testing.T) {
	choice := Choice{Single: true, Wanted: func(obj kube.Object) bool { return obj.Name() == "my-db" }}
	choice.Offer(namespaceWith(t, "apps/v1 StatefulSet my-db", "apps/v1 ControllerRevision revision my-db", "v1 PersistentVolumeClaim the-data-my-db-0", "v1 PersistentVolumeClaim data-other-0"))
	if copies := choice.Copies(); len(copies) != 1 || len(copies[0].Contents) != 2 || copies[0].Contents[1].Name() != "the-data-my-db-0" {
		t.Errorf("the copies are %v", copies)
	}
}

func TestWhatDoesNotComeBack(t *testing.T) {
	c := namespaceWith(t, "a.io/v1 Run run", "batch/v1 Job step run", "v1 PersistentVolumeClaim results run", "apps/v1 ReplicaSet set", "v1 Pod pod set",
		"v1 PersistentVolumeClaim scratch pod", "v1 Service web", "discovery.k8s.io/v1 EndpointSlice slice web", "snapshot.storage.k8s.io/v1 VolumeSnapshot snapshot")
	c.Contents[0]["status"] = map[string]any{"phase": "Succeeded"}
	c.Contents[8] = c.Contents[8].Merged(object(t, "{spec: {source: {persistentVolumeClaimName: a}}, status: {boundVolumeSnapshotContentName: b}}"))
	for withFinished, want := range map[bool]string{false: "scratch pod slice snapshot step run", true: "scratch pod slice snapshot"} {
		var names []string
		for _, it := range arrange([]archive.Copy{c}) {
			if needless(it, withFinished) != "" {
				names = append(names, it.obj.Name())
			}
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("with finished %t, %q are left out, want %q", withFinished, got, want)
		}
	}
}

func TestFinishedRunsAreRecognized(t *testing.T) {
	for status, want := range map[string]bool{
		"{conditions: [{type: Succeeded, status: 'False'}]}":                                   true,
		"{conditions: [{type: Succeeded, status: Unknown}]}":                                   false,
		"{conditions: [{type: Complete, status: 'True'}]}":                                     true,
		"{phase: Error, finishedAt: '2030-01-01T00:00:00Z'}":                                   true,
		"{phase: Running, finishedAt: null}":                                                   false,
		"{state: COMPLETED}":                                                                   true,
		"{phase: Succeeded, conditions: [{type: Ready, status: 'True'}]}":                      false,
		"{conditions: [{type: Completed, status: 'True'}, {type: Available, status: 'True'}]}": false,
	} {
		if got := isFinishedRun(object(t, "{apiVersion: a.io/v1, kind: Run, status: "+status+"}")); got != want {
			t.Errorf("%s has finished: %t", status, got)
		}
	}
}

func TestRecordsComeBackUnlessACleanupHasUndoneThem(t *testing.T) {
	const stored, kept = `{"version":2,"in":"home","since":"2030-01-01T00:00:00Z","done":["a"],"saved":{"id":1},"notices":{"b":{}}}`, `{"version":2,"in":"home","done":["a"],"saved":{"id":1}}`
	key := state.AnnotationKey("tend", "register", "old")
	for name, test := range map[string]struct {
		metadata   string
		finalizers archive.Finalizers
		comesBack  bool
	}{
		"no finalizer":               {"", archive.Finalizers{"a.io/b": {"register"}}, true},
		"its own finalizer":          {"finalizers: [a.io/b]", archive.Finalizers{"a.io/b": {"register"}}, false},
		"another rule's finalizer":   {"finalizers: [a.io/b]", archive.Finalizers{"a.io/b": {"other"}}, true},
		"format 1, and a finalizer":  {"finalizers: [a.io/b]", nil, false},
		"format 1, and Kubernetes's": {"finalizers: [kubernetes.io/pvc-protection]", nil, true},
		"a copy from another object": {"uid: other", nil, false},
		"brought back by a rollback": {"managedFields: [{manager: kubectl, fieldsV1: {'f:metadata': {'f:annotations': {'f:" + key + "': {}}}}}]", nil, false},
	} {
		obj := kube.Object{"metadata": map[string]any{"uid": "old", "annotations": map[string]any{key: stored}}}.Merged(object(t, "metadata: {"+test.metadata+"}"))
		it := item{obj: obj, copy: &archive.Copy{Finalizers: test.finalizers}}
		want := map[string]any{}
		if test.comesBack {
			want[state.AnnotationKey("tend", "register", "new")] = strings.Replace(kept, "2", fmt.Sprint(state.Progress{}.Newest()), 1)
		}
		if diff := cmp.Diff(want, recordsPatch(it.records("tend", "home"), "new").Map("metadata", "annotations")); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestFieldsGoBackToTheirWriters(t *testing.T) {
	archived := object(t, `{apiVersion: v1, metadata: {managedFields: [
  {manager: helm, operation: Apply, apiVersion: v1, fieldsV1: {'f:data': {'f:a': {}},
    'f:metadata': {'f:finalizers': {'v:"a"': {}}, 'f:annotations': {'f:dropped': {}}, 'f:ownerReferences': {'k:{"uid":"old"}': {}, 'k:{"uid":"gone"}': {}}}}},
  {manager: operator, operation: Update, apiVersion: v1, subresource: status, fieldsV1: {'f:status': {}}}]}}`)
	live := object(t, `{apiVersion: v1, metadata: {annotations: {kubetend.io/restored-from: a}, managedFields: [
  {manager: tend-restore/unfinished, operation: Update, apiVersion: v1, fieldsV1: {'f:data': {'f:a': {}}}},
  {manager: since, operation: Update, apiVersion: v1, fieldsV1: {'f:data': {'f:b': {}}}}]}}`)
	want := object(t, `managers: [
  {manager: helm, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {'f:data': {'f:a': {}}, 'f:metadata': {'f:ownerReferences': {'k:{"uid":"new"}': {}}}}},
  {manager: since, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {'f:data': {'f:b': {}}}},
  {manager: tend-restore, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {'f:metadata': {'f:annotations': {'f:kubetend.io/restored-from': {}}}}}]`)
	got, err := handedBack(archived, live, map[string]string{"old": "new"}, manager)
	if diff := cmp.Diff(want.List("managers"), got); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
}
