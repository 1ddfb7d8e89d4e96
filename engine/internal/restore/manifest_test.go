package restore

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubetend/tend/engine/internal/kube"
)

func object(t *testing.T, text string) kube.Object {
	t.Helper()
	var obj map[string]any
	if err := yaml.Unmarshal([]byte(text), &obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestManifestLacksWhatWasAssigned(t *testing.T) {
	for archived, want := range map[string]string{
		`{kind: Pod, metadata: {finalizers: [a.io/b], generation: 2}, status: {phase: Running}, spec: {nodeName: a, priority: 0,
  volumes: [name: kube-api-access-abcde, name: data], containers: [volumeMounts: [name: kube-api-access-abcde, name: data]]}}`: `{kind: Pod, spec: {volumes: [name: data], containers: [volumeMounts: [name: data]]}}`,
		`{kind: Role, metadata: {annotations: {a.kubetend.io/lineage: b, a.kubetend.io/applied_0: c, a.kubetend.io/rule.0: d}}}`: `{kind: Role, metadata: {annotations: {a.kubetend.io/lineage: b, a.kubetend.io/applied_0: c}}}`,
		`{kind: PersistentVolumeClaim, spec: {volumeName: chosen}}`:                                                              `{kind: PersistentVolumeClaim, spec: {volumeName: chosen}}`,
		`{kind: PersistentVolume, spec: {claimRef: {name: a, uid: b, resourceVersion: c}}}`:                                      `{kind: PersistentVolume, spec: {claimRef: {name: a}}}`,
		`{kind: ServiceAccount, metadata: {name: a}, secrets: [name: a-token-abcde, name: mine]}`:                                `{kind: ServiceAccount, metadata: {name: a}, secrets: [name: mine]}`,
		`{kind: Secret, type: kubernetes.io/service-account-token, data: {token: a},
  metadata: {annotations: {kubernetes.io/service-account.uid: b}}}`: `{kind: Secret, type: kubernetes.io/service-account-token, data: {}}`,
		`{apiVersion: batch/v1, kind: Job, spec: {manualSelector: true, selector: {}}}`: `{apiVersion: batch/v1, kind: Job, spec: {manualSelector: true, selector: {}}}`,
		`{apiVersion: a.io/v1, kind: Service, spec: {clusterIP: a}}`:                    `{apiVersion: a.io/v1, kind: Service, spec: {clusterIP: a}}`,
	} {
		marks := object(t, `metadata: {annotations: {kubetend.io/restored-from: old, kubetend.io/keep-until: "1970-01-01T00:00:00Z"}}`)
		got := manifest(object(t, archived).Merged(kube.Nest("old", "metadata", "uid")), time.Unix(0, 0))
		if diff := cmp.Diff(object(t, want).Merged(marks), kube.Object(got.Object)); diff != "" {
			t.Errorf("%s:\n%s", archived, diff)
		}
	}
}
