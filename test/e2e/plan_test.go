package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

// plan returns the changes that `tend plan` lists, as "rule action object", sorted.
func (w *world) plan(user *testenv.User, flags ...string) []string {
	w.Helper()
	var plan struct {
		Changes []struct{ Rule, Action, Kind, Namespace, Name string }
	}
	testenv.Must(w, json.Unmarshal([]byte(user.Tend(w, w.args("plan", append(flags, "-o", "json")...)...).OK(w)), &plan))
	changes := []string{}
	for _, c := range plan.Changes {
		changes = append(changes, fmt.Sprint(c.Rule, " ", c.Action, " ", testenv.Ref{Kind: c.Kind, Namespace: c.Namespace, Name: c.Name}))
	}
	slices.Sort(changes)
	return changes
}

// logged returns the changes that a controller logged under msg, in plan's form.
func logged(tend *testenv.Controller, msg string) []string {
	changes := []string{}
	for _, line := range tend.Logs(`"msg":"` + msg + `"`) {
		changes = append(changes, line.Rule+" "+line.Action+" "+line.Object)
	}
	slices.Sort(changes)
	return changes
}

func (w *world) reader() *testenv.User {
	w.Helper()
	return cluster.User(w, w.ns+"-reader", testenv.Allow("get,list,watch", "*", "*"))
}

// everyVerb sets up objects and rules that use every verb but job, and returns the changes due.
func (w *world) everyVerb(api *endpoint) []string {
	w.Helper()
	w.widget("live", "", "")
	w.delete(w.widget("dying", "finalizers: ["+ours+"]", ""))
	w.patch(w.widget("stale", "", ""), "status: {conditions: [{type: Obsolete, status: 'True'}]}", "status")
	w.create("v1", "Secret", "old", "annotations: {expires: "+at(-time.Hour)+"}", "")
	w.create("v1", "Secret", "new", "annotations: {expires: "+at(time.Hour)+"}", "")
	w.rules(`
- name: expire
  resource: secrets
  actions:
    - deleteExpired: {at: object.metadata.annotations.expires}
- name: tidy
  resource: widgets.e2e.test
  match: {names: [stale]}
  actions:
    - removeCondition: Obsolete
- name: manage
  resource: widgets.e2e.test
  match: {names: [live, dying]}
  actions:
    - addFinalizer: ` + ours + `
    - setCondition: {type: Tended, status: true, reason: Seen}
    - patch: {merge: {metadata: {labels: {tended: 'yes'}}}}
    - create: {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: made, namespace: $NS}}}
    - event: {type: Normal, reason: Tended, message: hello}
    - http: {url: "` + api.url + `/hello"}
    - cleanup:
        steps:
          - http: {url: "` + api.url + `/goodbye"}`)
	due := []string{
		"expire delete Secret $NS/old",
		"manage addFinalizer Widget $NS/live",
		"manage create ConfigMap $NS/made",
		"manage event Widget $NS/live",
		"manage http Widget $NS/dying",
		"manage http Widget $NS/live",
		"manage patch Widget $NS/live",
		"manage removeFinalizer Widget $NS/dying",
		"manage setCondition Widget $NS/live",
		"tidy removeCondition Widget $NS/stale",
	}
	for i := range due {
		due[i] = w.expand(due[i])
	}
	return due
}

func (w *world) logs(tend *testenv.Controller, msg string, want []string) {
	w.Helper()
	w.eventually("tend logs its changes", func() bool { return len(logged(tend, msg)) >= len(want) })
	time.Sleep(quiet)
	w.equal(msg, logged(tend, msg), want)
}

func TestPlanAndDryRunStoreNothingAndRunDoesWhatTheyListed(t *testing.T) {
	w := newWorld(t)
	api, reader := w.endpoint(), w.reader()
	due := w.everyVerb(api)

	w.equal("plan", w.plan(reader), due)
	w.equal("status under --exit-code", reader.Tend(t, w.args("plan", "--exit-code")...).Status, 2)

	dry := reader.StartTend(t, w.args("run", "--dry-run", "--allow-host", api.host)...)
	dry.WaitLog(t, "would change", "Widget "+w.ns+"/live")
	w.patch(testenv.Ref{APIVersion: "e2e.test/v1", Kind: "Widget", Namespace: w.ns, Name: "live"}, "metadata: {labels: {visit: again}}")
	w.logs(dry, "would change", due)
	w.noProblems(dry)
	dry.Terminate(t).OK(t)
	if len(cluster.Audit(t, reader)) == 0 {
		t.Error("the audit log does not show the reader at all")
	}
	w.none(cluster.Writes(t, reader))
	w.equal("calls", api.uris(), []string{})

	tend := w.run("--allow-host", api.host)
	w.logs(tend, "change", due)
	w.noProblems(tend)
	w.equal("calls", slices.Sorted(slices.Values(api.uris())), []string{"/goodbye", "/hello"})
	// An Event leaves no record on its object, so a new process would raise it again.
	w.equal("the plan afterwards", w.plan(reader), []string{w.expand("manage event Widget $NS/live")})
}

func TestServerDryRunSendsOnlyDryWrites(t *testing.T) {
	w := newWorld(t)
	api := w.endpoint()
	due := w.everyVerb(api)
	tend := w.user.StartTend(t, w.args("run", "--dry-run=server", "--allow-host", api.host)...)
	w.logs(tend, "would change", due)
	w.noProblems(tend)
	tend.Terminate(t).OK(t)

	verbs := map[string]bool{}
	for _, write := range cluster.Writes(t, w.user) {
		verbs[write.Verb] = true
		if !write.IsDryRun() || write.ObjectRef.Namespace != w.ns || write.ObjectRef.Resource == "events" {
			t.Errorf("sent %s", write)
		}
	}
	w.equal("verbs sent", verbs, map[string]bool{"create": true, "delete": true, "patch": true})
	w.equal("calls", api.uris(), []string{})
	w.equal("the plan afterwards", w.plan(w.user), due)
}

func TestServerDryRunShowsWhatTheServerWouldRefuse(t *testing.T) {
	w := newWorld(t)
	deployment := w.deployment("web")
	w.rules(`
- name: invalid
  resource: deployments
  actions:
    - patch: {merge: {spec: {replicas: -1}}}`)
	w.problem(w.user.StartTend(t, w.args("run", "--dry-run=server")...), deployment.String(), "spec.replicas")
}

func TestDryRuleWritesNothingBesideALiveOne(t *testing.T) {
	w := newWorld(t)
	earlier := w.widget("earlier", managed, "done: true")
	w.rules(guardWidgets)
	tend := w.run()
	w.finalizers(earlier, ours)

	w.reload(tend, guardWidgets+`
  dryRun: true
- name: dry
  dryRun: true
  resource: configmaps
  actions:
    - patch: {merge: {data: {dry: written}}}
    - delete: {}
- name: live
  resource: configmaps
  actions:
    - patch:
        merge:
          data:
            live: ${object.?data.?dry.orValue('unaffected')}`)
	configMap, later := w.configMap("a", ""), w.widget("later", managed, "")
	w.field(configMap, "data", map[string]string{"live": "unaffected"})
	tend.WaitLog(t, "would change", `"action":"delete"`, configMap.String())
	tend.WaitLog(t, "would change", "addFinalizer", later.String())

	w.delete(earlier)
	w.problem(tend, earlier.String())
	w.held(earlier, ours)
	w.equal("writes", len(w.writes(configMap, later)), 1)
}

func TestForecastShowsLookUpsTimersRetentionAndJobs(t *testing.T) {
	w := newWorld(t)
	api, reader := w.endpoint(), w.reader()
	w.configMap("unused", "")
	w.configMap("used", "")
	w.podUsing("used")
	w.widget("run-1", "", "")
	w.widget("run-2", "", "")
	w.rules(deleteUnused + `
  for: 1h
- name: retain
  resource: widgets.e2e.test
  keep: {newest: 1}
  actions:
    - http: {url: "` + api.url + `"}
    - job: {spec: {template: {spec: ` + podSpec + `}}}
    - delete: {}`)

	now := w.plan(reader)
	w.equal("changes now", len(now), 3)
	for i, action := range []string{"delete Widget $NS/run-1", "http Widget $NS/run-1", "job "} {
		if want := "retain " + w.expand(action); i >= len(now) || !strings.HasPrefix(now[i], want) {
			t.Errorf("want %q in %q", want, now)
		}
	}
	w.equal("within 59 minutes", w.plan(reader, "--until", "59m"), now)
	w.equal("within two hours", w.plan(reader, "--until", "2h"), append(now, w.expand("unused delete ConfigMap $NS/unused")))
	w.none(cluster.Writes(t, reader))
	w.equal("calls", api.uris(), []string{})
}

func TestPlanShowsFinalizersThatNewRulesWouldRelease(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("a", managed, "")
	w.rules(guardWidgets)
	tend := w.run()
	w.finalizers(widget, ours)
	tend.Kill()
	w.rules("[]")
	w.equal("plan", w.plan(w.reader()), []string{"guard removeFinalizer " + widget.String()})
}
