package e2e

import (
	"net/http"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

func TestSIGTERMEndsCleanlyAndReleasesTheLease(t *testing.T) {
	w := newWorld(t)
	api := w.endpoint()
	api.answerWith(hang)
	widget := w.widget("a", "", "")
	w.rules(`
- name: teardown
  resource: widgets.e2e.test
  actions:
    - addFinalizer: ` + ours + `
    - cleanup:
        steps:
          - http: {url: "` + api.url + `", timeout: 5m}`)
	// The Lease outlasts the test's patience, so only its release lets the successor in.
	args := w.args("run", "--allow-host", api.host, "--lease-duration", "10m")
	tend := w.user.StartTend(t, args...).WaitLeading(t)
	w.finalizers(widget, ours)
	w.delete(widget)
	w.called(api, "/", 1)

	tend.Terminate(t).OK(t)
	w.noProblems(tend)
	w.finalizers(widget, ours)
	lease := w.get(testenv.Ref{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: stateNamespace, Name: w.ns})
	if holder, _ := testenv.Field(lease, "spec", "holderIdentity").(string); holder != "" {
		t.Errorf("the Lease is still held by %s", holder)
	}

	api.answerWith(status(http.StatusOK))
	w.user.StartTend(t, args...)
	w.gone(widget)
}

func TestSIGTERMWhileCachesFill(t *testing.T) {
	w := newWorld(t)
	whileListing := w.pause(w.proxy(), testenv.On("list", "widgets"))
	w.rules(expireWidgets)
	tend := w.user.StartTend(t, w.args("run")...)
	whileListing(func() { tend.Terminate(t).OK(t) })
}
