package e2e

import (
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

const madeDry = "\n  dryRun: true"

func TestRuleThatGoesLiveDoesWhatItOnlyReported(t *testing.T) {
	w := newWorld(t)
	api := w.endpoint()
	widget := w.widget("db", "finalizers: ["+ours+"]", "")
	w.delete(widget)
	rule := `
- name: teardown
  resource: widgets.e2e.test
  actions:
    - addFinalizer: ` + ours + `
    - cleanup:
        steps:
          - event: {reason: Leaving}
          - http: {url: "` + api.url + `/deregister"}`
	w.rules(rule + madeDry)
	tend := w.run("--allow-host", api.host)
	w.problem(tend, widget.String(), "dryRun")
	w.equal("calls while dry", api.uris(), []string{})

	w.reload(tend, rule)
	w.gone(widget)
	w.equal("calls", api.uris(), []string{"/deregister"})
	w.equal("Events", len(w.events(widget, "Normal")), 1)
}

func TestFinalizerOfADryRuleCanBeGivenUp(t *testing.T) {
	w := newWorld(t)
	live, dying := w.widget("live", managed, ""), w.widget("dying", managed, "")
	w.rules(guardWidgets)
	tend := w.run("--leader-elect=true") // Or else `release` would stand in for the leader.
	w.finalizers(live, ours)
	w.finalizers(dying, ours)
	w.reload(tend, guardWidgets+madeDry)
	w.delete(dying)
	w.problem(tend, dying.String(), "dryRun")

	w.patch(dying, "metadata: {"+ignore+"}")
	w.gone(dying)
	w.finalizers(live, ours)

	none := testenv.TempFile(t, "none.yaml", "rules: []")
	w.user.Tend(t, "release", "--instance", w.ns, "--state-namespace", stateNamespace, "--keep-rules", none, "--timeout", "1m").OK(t)
	w.finalizers(live)
}
