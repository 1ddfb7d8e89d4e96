package operate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

// mount changes a folder as the kubelet changes a ConfigMap's volume.
func (s *site) mount(folder, list string) {
	s.Helper()
	data, version := filepath.Join(folder, "..data"), testenv.UniqueName("..version")
	old, unmounted := os.Readlink(data)
	testenv.Must(s, os.Mkdir(filepath.Join(folder, version), 0o700))
	testenv.Must(s, os.WriteFile(filepath.Join(folder, version, "rules.yaml"), []byte("rules: "+list), 0o600))
	testenv.Must(s, os.Symlink(version, data+"_tmp"))
	testenv.Must(s, os.Rename(data+"_tmp", data))
	if unmounted != nil {
		testenv.Must(s, os.Symlink("..data/rules.yaml", filepath.Join(folder, "rules.yaml")))
	} else {
		testenv.Must(s, os.RemoveAll(filepath.Join(folder, old)))
	}
}

func TestReload(t *testing.T) {
	t.Parallel()
	mounted := func(name string) func(*site, string) {
		return func(s *site, list string) {
			folder := filepath.Dir(s.rulesFile) + "/mount"
			testenv.Must(s, os.MkdirAll(folder, 0o700))
			s.mount(folder, list)
			s.source = []string{"-f", filepath.Join(folder, name)}
		}
	}
	for name, publish := range map[string]func(s *site, list string){
		"an editor's rename": func(s *site, list string) {
			testenv.Must(s, os.Rename(s.rulesFile, s.rulesFile+"~"))
			s.rules(list)
		},
		"a mounted file":   mounted("rules.yaml"),
		"a mounted folder": mounted(""),
		"a ConfigMap":      func(s *site, list string) { s.rulesInConfigMap(list) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			publish(s, sweep("first"))
			tend := s.lead()
			s.sweeps("first")

			// Twice, because a watch on the file itself would end with its first replacement.
			for _, rule := range []string{"second", "third"} {
				waiting := s.prey(rule)
				publish(s, sweep(rule))
				cluster.WaitGone(s, waiting)
			}
			s.survives(s.prey("first"), s.prey("second"))
			s.metric(tend, 2, "tend_reloads_total", `result="success"`)
			s.noProblems(tend)
		})
	}
}

// refusal is a way to leave tend without usable rules, and what it then says.
type refusal struct {
	cause func()
	says  string
}

func TestUnusableRulesInAFileLeaveTheOldInForce(t *testing.T) {
	s := newSite(t)
	write := func(text string) func() { return func() { testenv.ReplaceFile(t, s.rulesFile, text) } }
	s.checkRefusals(s.rules, s.ns+"-state", []refusal{
		{write("rules:" + sweep("new") + "\n- {name: broken, resource: pods, actions: [delte: {}]}"), "rules.yaml:3:"},
		{write(""), "rules: []"},
		{func() { testenv.Must(t, os.Remove(s.rulesFile)) }, "no such file"},
	})
}

func TestUnusableRulesInAConfigMapLeaveTheOldInForce(t *testing.T) {
	s := newSite(t)
	stored := s.rulesInConfigMap("[]")
	s.checkRefusals(func(list string) { s.rulesInConfigMap(list) }, stored.Name, []refusal{
		{func() { cluster.Patch(t, stored, "data: {more.yaml: 'rules: [{name: broken}]'}") }, "rules/more.yaml:1:"},
		{func() { cluster.Patch(t, stored, "data: {more.yaml: null, rules.yaml: 'rules:'}") }, "rules/rules.yaml:1:"},
		{func() { cluster.Patch(t, stored, "data: {rules.yaml: null, rules: 'rules: []'}") }, "$NS/rules has no key"},
		{func() { cluster.Delete(t, stored) }, "$NS/rules does not exist"},
	})
}

// checkRefusals expects each refusal to be told everywhere and to change nothing, and `rules: []` to release.
func (s *site) checkRefusals(publish func(list string), eventsOn string, refusals []refusal) {
	guarded, spared := s.widget("guarded", ""), s.prey("new")
	publish(guard + sweep("old"))
	tend := s.lead()
	s.finalizers(guarded, finalizer)

	for i, refusal := range refusals {
		refusal.cause()
		s.metric(tend, float64(i+1), "tend_reloads_total", `result="error"`)
		s.metric(tend, 0, "tend_rules_valid")
		var logged []testenv.LogLine
		testenv.Eventually(s, "the refusal is logged", func() bool { logged = tend.Problems("invalid rules"); return len(logged) > i })
		reason := logged[i].Error
		s.contains(reason, refusal.says)
		s.reports(reason, func(r report) bool { return r.RulesError == reason && r.rule("guard").State == "active" })
		testenv.Eventually(s, "an Event says "+reason, func() bool {
			return slices.ContainsFunc(cluster.List(s, testenv.Ref{APIVersion: "v1", Kind: "Event", Namespace: s.ns}), func(event object) bool {
				return event.Object["reason"] == "InvalidRules" && event.Object["message"] == strings.TrimSpace(reason) &&
					testenv.Field(&event, "involvedObject", "name") == eventsOn
			})
		})
		cluster.WaitGone(s, s.widget(testenv.UniqueName("old"), "done: true"))
	}
	s.contains(s.status(), "The latest rules were refused", refusals[len(refusals)-1].says)
	if cluster.Get(s, spared).GetDeletionTimestamp() != nil {
		s.Error("the valid part of refused rules was put in force")
	}
	if released := tend.Logs("removeFinalizer", guarded.String()); len(released) > 0 {
		s.Errorf("refused rules released a finalizer: %s", released[0].Raw)
	}
	s.finalizers(guarded, finalizer)

	publish("[]")
	s.finalizers(guarded)
	s.metric(tend, 1, "tend_rules_valid")
	s.reports("no rules and no error", func(r report) bool { return r.RulesError == "" && len(r.Rules) == 0 })
	s.contains(s.status(), "No rules are in force.")
}
