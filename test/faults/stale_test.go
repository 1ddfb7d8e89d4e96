package faults

import (
	"fmt"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

// A target's delete carries the target's resourceVersion, which says nothing of the object that chose it.
func TestStaleObjectDeletesNoTarget(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		actions, metadata, change string
	}{
		"no longer matches": {"[delete: {target: secrets}]", "", "metadata: {labels: null}"},
		"cleanup is over": {
			`[cleanup: {finalizer: example.com/hold, steps: [delete: {target: secrets}, wait: "false"]}]`,
			"finalizers: [example.com/hold]", "metadata: {finalizers: null}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			secret := func(name string) testenv.Ref {
				return cluster.Apply(t, s.namespace, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {app: a}}}", name))[0]
			}
			subject := s.configMap("subject", "labels: {purge: 'true'}, "+test.metadata)
			if test.metadata != "" {
				cluster.Delete(t, subject)
			}
			s.start(`
rules:
  - name: purge
    resource: configmaps
    match: {labelSelector: purge=true}
    related:
      secrets: {resource: secrets, labelSelector: app=a}
    actions: ` + test.actions)
			cluster.WaitGone(t, secret("first"))

			defer s.proxy.HoldWatches("configmaps")()
			cluster.Patch(t, subject, test.change)
			time.Sleep(time.Second) // Any reading of the API server from before the change has lapsed.
			testenv.Consistently(t, 3*time.Second, "a Secret made afterwards is kept", s.exists(secret("second")))
		})
	}
}
