package undo

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

func TestReceiptAndLogHaveTheValuesButNoSecretsData(t *testing.T) {
	s := newScene(t)
	refs := cluster.Apply(t, s.namespace, `{apiVersion: v1, kind: Secret, metadata: {name: a, labels: {tier: gold}}, data: {key: aHVudGVyMg==}}`)
	uid := string(cluster.Get(t, refs[0]).GetUID())
	tend := s.start(`[{name: leaked, resource: secrets, when: "object.metadata.labels.tier != 'tin' && object.data.key != ''", actions: [delete: {}]}]`)
	line := tend.WaitLog(t, `"msg":"change"`).Raw
	// The receipt is still waiting for its batch.
	tend.Terminate(t)
	receipts := s.history("secret/a", "--rule=leaked", "--since=1h")
	if len(receipts) != 1 || receipts[0].Archived || receipts[0].RulesDigest == "" || receipts[0].Namespace != s.namespace {
		t.Fatalf("the history is %+v", receipts)
	}
	for _, text := range []string{line, testenv.JSON(t, receipts)} {
		if s.says(text, uid, "object.metadata.labels.tier = 'gold'"); strings.Contains(text, "aHVudGVyMg") {
			t.Errorf("a Secret's data is in %s", text)
		}
	}
	s.says(s.tend("history").OK(t), "Secret "+s.namespace+"/a", "gold")
	for _, other := range []string{"secret/b", "configmap/a", "--rule=other", "--namespace=other", "--since=2999-01-01T00:00:00Z"} {
		if got := s.history(other); len(got) > 0 {
			t.Errorf("%s gives %+v", other, got)
		}
	}
}

func TestPlanSaysWhatIsArchivedAndStoresNothing(t *testing.T) {
	s := newScene(t)
	s.configMap("a", "")
	rules := testenv.TempFile(t, "rules.yaml", "rules: "+doomed("archive: 3d"))
	s.says(s.tend("plan", "-f", rules, "-n", s.namespace).OK(t), "(archived for 3d)")
	s.start(doomed("archive: 3d"), "--dry-run=server").WaitLog(t, "would change", "(archived for 3d)")
	if stored := s.archive(); len(stored) > 0 {
		t.Errorf("the archive has %v", stored)
	}
}

func TestEvictionLeavesAReceipt(t *testing.T) {
	s := newScene(t)
	cluster.WaitFor(t, testenv.Ref{APIVersion: "v1", Kind: "ServiceAccount", Namespace: s.namespace, Name: "default"}, "exists", func(*unstructured.Unstructured) bool { return true })
	cluster.Apply(t, s.namespace, "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: app, image: app}]}}")
	s.start("[{name: recycle, resource: pods, actions: [evict: {}]}]")
	testenv.Eventually(t, "there is a receipt", func() bool {
		receipts := s.history("pod/a")
		return len(receipts) == 1 && receipts[0].Action == "evict"
	})
}

func TestDeleteWhoseReplyIsLostLeavesAReceipt(t *testing.T) {
	s := newScene(t)
	s.proxy.Inject(testenv.On("delete", "configmaps").First(1), testenv.LoseReply())
	s.configMap("a", "")
	s.start(doomed(""))
	testenv.Eventually(t, "there is a receipt", func() bool { return len(s.history("configmap/a")) == 1 })
}

func TestHistoryThatMayNotBeStoredIsOneWarning(t *testing.T) {
	s := newScene(t)
	user := cluster.User(t, s.home)
	cluster.Grant(t, user, s.namespace, testenv.Allow("get,list,watch,delete", "", "configmaps"), testenv.Allow("create", "", "events"),
		testenv.Allow("get,list,watch", "", "namespaces"))
	state := testenv.Allow("get,list,watch,update", "", "configmaps")
	state.ResourceNames = []string{"tend-state"}
	cluster.Grant(t, user, s.home, state, testenv.Allow("create", "", "configmaps,events"))
	tend := s.startAs(user, doomed(""))
	cluster.WaitGone(t, s.configMap("a", ""))
	s.waitStatus("cannot store the history")
	cluster.WaitGone(t, s.configMap("b", ""))
	tend.Terminate(t)
	if problems := tend.Problems(); len(problems) != 1 || problems[0].Level != "WARN" {
		t.Errorf("tend reported %+v", problems)
	}
}

func TestACommandAboutAnInstanceThatDoesNotExistFails(t *testing.T) {
	s := newScene(t)
	for _, command := range []string{
		"history", "history -o json", "restore configmap/a", "status", "pause", "resume", "approve rule --yes", "release", "release --dry-run",
	} {
		if result := s.tend(append(strings.Fields(command), "--instance=nosuch")...); result.Status != 1 || !strings.Contains(result.Stderr, "check --instance") {
			t.Errorf("%s gives %+v", command, result)
		}
	}
}
