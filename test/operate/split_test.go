package operate

import "testing"

func TestInstancesSplitByRule(t *testing.T) {
	s := newSite(t)
	widget := s.widget("a", "")
	s.rules(guard)
	guards := s.lead("--instance=guards")
	s.finalizers(widget, finalizer)

	const other = "operate.test/other"
	s.rulesInConfigMap("[{name: guard, resource: widgets.operate.test, actions: [addFinalizer: " + other + ", cleanup: {steps: []}]}]")
	others := s.lead("--instance=others")
	s.finalizers(widget, finalizer, other)
	if s.holder("guards") == s.holder("others") {
		t.Error("one process holds both Leases")
	}

	// Each releases only what it added itself, although the rules have one name.
	s.rulesInConfigMap("[]")
	s.finalizers(widget, finalizer)
	cluster.Delete(t, widget)
	s.survives(widget)
	s.widget(widget.Name, "done: true")
	cluster.WaitGone(t, widget)
	if released := guards.Logs("removeFinalizer"); len(released) > 1 {
		t.Errorf("the finalizer was taken off %d times", len(released))
	}
	s.noProblems(guards)
	s.noProblems(others)
}

func TestInstancesSplitByNamespace(t *testing.T) {
	s := newSite(t)
	west := cluster.Namespace(t, "west")
	here := s.widget("here", "")
	there := cluster.Apply(t, west, "{apiVersion: operate.test/v1, kind: Widget, metadata: {name: there}, spec: {}}")[0]
	s.rules(guard)
	whole := s.lead("--instance=east", "-n", west)
	s.finalizers(here, finalizer)
	s.finalizers(there, finalizer)
	whole.Terminate(t).OK(t)

	refused := s.user.Tend(t, s.args("--instance=east")...)
	if refused.Status != 1 {
		t.Fatalf("a scope that drops a namespace gave status %d", refused.Status)
	}
	s.contains(refused.Stderr, west, "tend release")

	s.user.Tend(t, "release", "--instance=east", "--state-namespace", s.ns, "-n", west).OK(t)
	s.finalizers(there)
	s.finalizers(here, finalizer)

	// Its rights end at its namespace, so a request beyond would show as a problem.
	admin := s.user
	s.restrict()
	east := s.lead("--instance=east")
	s.user, s.scope = admin, []string{"-n", west}
	other := s.lead("--instance=west")
	s.finalizers(there, finalizer)
	s.finalizers(s.widget("later", ""), finalizer)
	s.metric(east, 2, "tend_rule_matches")
	s.noProblems(east)
	s.metric(other, 1, "tend_rule_matches")
}
