package undo

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/testenv"
)

// event waits for the one Event of a reason about an object, and returns its message.
func (s *scene) event(reason, name string) (message string) {
	s.Helper()
	testenv.Eventually(s, name+" has one Event "+reason, func() bool {
		list, err := cluster.Client.CoreV1().Events(s.namespace).List(s.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason + ",involvedObject.name=" + name})
		testenv.Must(s, err)
		for _, e := range list.Items {
			message = e.Message
		}
		return len(list.Items) == 1
	})
	return message
}

func TestAnOwnerLearnsWhatHappensFromEventsAlone(t *testing.T) {
	s := newScene(t)
	gone := s.configMap("gone", "kept")
	cluster.Apply(t, s.namespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: marked, annotations: {kubetend.io/ttl: soon}}}")
	cluster.Apply(t, s.namespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: told}}")
	s.start(`[{name: doomed, resource: configmaps, match: {labelSelector: doomed}, actions: [delete: {archive: 1d}]},
  {name: ttl, resource: configmaps, actions: [deleteExpired: {at: "expiry(object, ['tend'])"}]},
  {name: told, resource: configmaps, match: {names: [told]}, actions: [delete: {notice: 1d}]}]`)
	s.says(s.event("RuleFailed", "marked"), "rule ttl", `"soon" is not a duration`)
	s.says(s.event("DeletionScheduled", "told"), "will be deleted at", "keep-until")

	said, command, _ := strings.Cut(s.event("Deleted", "gone"), "To get it back: tend ")
	s.says(said, "rule doomed")
	cluster.Admin.Tend(t, strings.Fields(command)...).OK(t)
	if got := testenv.Field(cluster.Get(t, gone), "data", "key"); got != "kept" {
		t.Errorf("it came back with %v", got)
	}
}

func TestACommandFindsTheOnlyInstanceAndItsRules(t *testing.T) {
	s := newScene(t)
	s.configMap("a", "")
	cluster.Apply(t, s.home, `{apiVersion: v1, kind: ConfigMap, metadata: {name: rules},
  data: {rules.yaml: "rules: [{name: later, resource: configmaps, match: {labelSelector: doomed}, actions: [deleteExpired: {after: 1d}]}]"}}`)
	start := func(instance string) {
		s.proxy.User.StartTend(t, "run", "--configmap", s.home+"/rules", "-n", s.namespace, "--state-namespace", s.home, "--instance", instance).WaitLeading(t)
	}
	start(s.namespace)
	testenv.Eventually(t, "plan has the instance's rules", func() bool {
		result := cluster.Admin.Tend(t, "plan", "--until", "2d", "-n", s.namespace, "--state-namespace", s.home)
		return strings.Contains(result.Stdout, "later") && strings.Contains(result.Stderr, "Using the instance "+s.namespace)
	})
	s.says(cluster.Admin.Tend(t, "history", "--instance", s.namespace).Stderr, "in the namespace "+s.home)
	start("second")
	testenv.Eventually(t, "both are listed", func() bool {
		said := cluster.Admin.Tend(t, "pause", "--state-namespace", s.home).Stderr
		return strings.Contains(said, "--instance second") && strings.Contains(said, "--instance "+s.namespace)
	})
}

func TestRestoreLendsNoRightsToAnArchiveThatItHasOnlyFound(t *testing.T) {
	s := newScene(t)
	s.instance = s.namespace
	gone := s.configMap("a", "kept")
	s.start(doomed("archive: 1h"), "--instance", s.instance)
	cluster.WaitGone(t, gone)
	s.says(cluster.Admin.Tend(t, "restore", "configmap/a", "--instance", s.instance).Stderr, "nothing was restored", "pass --state-namespace "+s.home)
	s.restores(gone, "kept")
}
