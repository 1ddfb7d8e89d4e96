package operate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

const haltsAboveTwo = `
- name: batch
  resource: widgets.operate.test
  when: "!has(object.spec.repaired)"
  limit: {haltAbove: 2}
  actions: [delete: {}]`

// command runs tend on the site's instance.
func (s *site) command(args ...string) testenv.Result {
	s.Helper()
	return cluster.Admin.Tend(s, append(args, "--instance", s.ns, "--state-namespace", s.ns)...)
}

func (s *site) stateRef() testenv.Ref {
	return testenv.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: s.ns, Name: s.ns + "-state"}
}

func (s *site) stores(key, text string) {
	s.Helper()
	cluster.WaitFor(s, s.stateRef(), "has "+text+" in "+key, func(obj *object) bool {
		stored, _ := testenv.Field(obj, "data", key).(string)
		return strings.Contains(stored, text)
	})
}

// plans checks the output of `tend plan -o json` on the cluster.
func (s *site) plans(parts ...string) {
	s.Helper()
	s.contains(s.command("plan", "-f", s.rulesFile, "-n", s.ns, "-o", "json").Stdout, parts...)
}

func (s *site) raises(reason string) {
	s.Helper()
	testenv.Eventually(s, "a Warning Event "+reason, func() bool {
		return slices.ContainsFunc(cluster.List(s, testenv.Ref{APIVersion: "v1", Kind: "Event", Namespace: s.ns}), func(event object) bool {
			return testenv.Field(&event, "reason") == reason && testenv.Field(&event, "type") == "Warning"
		})
	})
}

const noLease = "--leader-elect=false"

func TestHaltOutlastsACrashUntilItIsApproved(t *testing.T) {
	s := newSite(t)
	s.restrict()
	repaired, first, second := s.widget("a", ""), s.widget("b", ""), s.widget("c", "")
	s.rules(haltsAboveTwo)
	tend := s.lead(noLease)
	s.inState("batch", "halted", "3 of 3")
	s.raises("RuleHalted")
	tend.Kill()

	s.widget("a", "repaired: true")
	s.plans(`"changes": []`, `"held"`, `"name": "c"`, `"reason": "halted: `)
	tend = s.lead(noLease)
	s.inState("batch", "halted", "the halt stays")
	s.stores("status.json", `"due":2,"count":2`)
	refused := s.command("approve", "batch")
	if s.contains(refused.Stdout, "Widget $NS/b", "Widget $NS/c"); refused.Status != 1 {
		t.Errorf("with no answer, approve gives %+v", refused)
	}
	s.survives(repaired, first, second)
	tend.Kill()

	s.contains(s.command("approve", "batch", "--yes").OK(t), "Approved 2 deletes")
	late := s.widget("late", "")
	s.plans(`"reason": "matches"`, `"reason": "halted: `)
	s.lead(noLease)
	cluster.WaitGone(t, first, second)
	s.survives(repaired, late)

	cluster.Delete(t, late)
	s.inState("batch", "active", "")
	s.contains(s.command("approve", "batch", "--yes").Stderr, "not halted")
}

func TestCountOfWithinOutlastsACrash(t *testing.T) {
	s := newSite(t)
	s.rules(strings.Replace(haltsAboveTwo, "haltAbove: 2", "haltAbove: 2, within: 1h", 1))
	tend := s.lead(noLease)
	cluster.WaitGone(t, s.widget("a", ""), s.widget("b", ""))
	tend.Kill()
	third := s.widget("c", "")
	s.lead(noLease)
	s.inState("batch", "halted", "2 were deleted")
	cluster.Get(t, third)
}

func TestPauseOutlastsAFailoverAReloadAndTheLossOfTheState(t *testing.T) {
	s := newSite(t)
	s.restrict()
	s.rules(sweep("old") + guard + "\n  match: {names: [guarded]}")
	leader := s.lead()
	s.inState("old", "active", "")
	s.contains(s.command("pause", "odl").Stderr, `no rule "odl"`, "old, guard")
	if paused := s.command("pause", "--reason", "an incident"); paused.Stdout != "Paused all rules.\n" || paused.Stderr != "" {
		t.Fatalf("pause gives %+v", paused)
	}
	old, added := s.prey("old"), s.prey("added")
	s.finalizers(s.widget("guarded", ""), finalizer)
	s.metric(leader, 1, "tend_paused", `rule="old"`)
	s.contains(s.status("--exit-code"), "paused since", "an incident")
	s.plans(`"changes": []`, `"reason": "paused since `)

	cluster.Delete(t, s.stateRef())
	s.stores("requests.json", "an incident")
	leader.Terminate(t)
	if status := s.command("status", "--exit-code").Status; status != 2 {
		t.Errorf("with no leader, the exit status is %d", status)
	}
	next := s.lead()
	s.rules(sweep("old") + sweep("added"))
	s.inState("added", "paused", "an incident")
	s.survives(old, added)

	s.command("resume", "old").OK(t)
	cluster.WaitGone(t, old)
	s.metric(next, 0, "tend_paused", `rule="old"`)
	cluster.Get(t, added)
	s.command("resume").OK(t)
	cluster.WaitGone(t, added)
}

func TestPauseIsStoredUnderARulesNewName(t *testing.T) {
	s := newSite(t)
	s.rules(haltsAboveTwo)
	leader := s.lead(noLease)
	s.inState("batch", "active", "")
	s.command("pause", "batch", "--reason", "an incident").OK(t)
	due := s.widget("due", "")
	renamed := strings.Replace(haltsAboveTwo, "name: batch", "name: renamed", 1)
	s.rules(renamed + "\n  renamedFrom: [batch]")
	s.stores("requests.json", `"renamed":`)
	leader.Terminate(t)

	s.rules(renamed)
	s.lead(noLease)
	s.inState("renamed", "paused", "an incident")
	cluster.Get(t, due)
	s.command("resume", "renamed").OK(t)
	cluster.WaitGone(t, due)
}

// serveRetention serves gadgets at v1beta1 with spec.retain and, if field is set, at v1 with that in its place.
func (s *site) serveRetention(field string) {
	s.Helper()
	version := func(name, field string, storage bool) string {
		return fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: "+
			"{spec: {type: object, properties: {%s: {type: boolean}}}}}}}, ", name, storage, field)
	}
	versions := version("v1beta1", "retain", true)
	if field != "" {
		versions += version("v1", field, false)
	}
	s.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.$NS.test}
spec: {group: $NS.test, names: {plural: gadgets, kind: Gadget}, scope: Namespaced, versions: [` + versions + `]}`)
}

func TestVersionThatLacksAFieldHoldsTheDeletes(t *testing.T) {
	t.Parallel()
	const rule = `[{name: unretained, resource: gadgets.$NS.test, when: "!object.?spec.?retain.orValue(false)", actions: [delete: {}]}]`
	begin := func(t *testing.T) (*site, *testenv.Controller, testenv.Ref) {
		s := newSite(t)
		s.scope = nil
		s.serveRetention("")
		retained := s.apply("{apiVersion: $NS.test/v1beta1, kind: Gadget, metadata: {name: retained}, spec: {retain: true}}")
		s.rules(rule)
		tend := s.lead(noLease)
		s.stores("holds.json", "v1beta1")
		return s, tend, retained
	}
	t.Run("until the rule is edited", func(t *testing.T) {
		s, _, retained := begin(t)
		s.serveRetention("keep")
		s.inState("unretained", "halted", "has no spec.retain")
		s.raises("RuleHalted")
		s.survives(retained)
		s.rules(strings.Replace(rule, "gadgets.", "gadgets.v1beta1.", 1))
		s.inState("unretained", "active", "")
		cluster.WaitGone(t, s.gadget("v1beta1", "unretained"))
		cluster.Get(t, retained)
	})
	t.Run("also if it came while nobody led", func(t *testing.T) {
		s, tend, retained := begin(t)
		tend.Kill()
		s.serveRetention("keep")
		testenv.Eventually(t, "plan holds the delete", func() bool {
			return strings.Contains(s.command("plan", "-f", s.rulesFile, "-o", "json").Stdout, "has no spec.retain")
		})
		s.lead(noLease)
		s.inState("unretained", "halted", "has no spec.retain")
		s.stores("status.json", "/retained")
		s.survives(retained)
		s.command("approve", "unretained", "--yes").OK(t)
		cluster.WaitGone(t, retained)
	})
	t.Run("and one that has it holds none", func(t *testing.T) {
		s, _, retained := begin(t)
		s.serveRetention("retain")
		s.stores("holds.json", `"v1"`)
		cluster.WaitGone(t, s.gadget("v1", "unretained"))
		cluster.Get(t, retained)
	})
}
