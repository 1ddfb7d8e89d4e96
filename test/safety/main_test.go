// Package safety tests that a rule which sets no option loses nothing. It runs the real binary beside
// kube-controller-manager and kubectl, with no more permissions than `tend rbac` gives.
package safety

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

var cluster *testenv.Cluster

func TestMain(m *testing.M) {
	// The tests mostly wait, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	testenv.Main(m, &cluster, testenv.Options{Audit: true, Controllers: []string{"garbagecollector", "namespace", "deployment"}})
}

// site is an instance that is named after its namespace. $NS stands for that in rules, manifests and commands.
type site struct {
	*testing.T
	ns, rulesFile string
	account       *testenv.User
}

func newSite(t *testing.T, ruleList string) *site {
	t.Parallel()
	s := &site{T: t, ns: cluster.Namespace(t, "safety"), rulesFile: testenv.TempFile(t, "rules.yaml", "")}
	s.rules(ruleList)
	s.kubectl("create serviceaccount tend")
	s.account = cluster.ServiceAccount(t, s.ns, "tend")
	s.apply(s.tend("rbac", "-f", s.rulesFile))
	s.kubectl("create clusterrolebinding $NS --clusterrole $NS --serviceaccount $NS:tend")
	s.kubectl("create rolebinding $NS --role $NS-state --serviceaccount $NS:tend")
	return s
}

func (s *site) expand(text string) string { return strings.ReplaceAll(text, "$NS", s.ns) }

func (s *site) rules(list string) { testenv.ReplaceFile(s, s.rulesFile, "rules: "+s.expand(list)) }

func (s *site) apply(manifest string) testenv.Ref {
	return cluster.Apply(s, s.ns, s.expand(manifest))[0]
}

func (s *site) kubectl(command string) {
	s.Helper()
	cluster.Admin.Exec(s, cluster.Kubectl(), strings.Fields(s.expand("-n $NS "+command))...).OK(s)
}

func (s *site) tend(args ...string) string {
	s.Helper()
	return cluster.Admin.Tend(s, append(args, "--instance", s.ns, "--state-namespace", s.ns)...).Stdout
}

func (s *site) run() *testenv.Controller {
	return s.account.StartTend(s, "run", "-f", s.rulesFile, "--instance", s.ns, "--state-namespace", s.ns, "--leader-elect=false").WaitLeading(s)
}

// holds checks that an object stays, and that `status` and `plan` both say why.
func (s *site) holds(ref testenv.Ref, cause string) {
	s.Helper()
	cause = s.expand(cause)
	testenv.Eventually(s, "the status says "+cause, func() bool { return strings.Contains(s.tend("status"), cause) })
	if plan := s.tend("plan", "-f", s.rulesFile); !strings.Contains(plan, cause) {
		s.Errorf("the plan does not say %q:\n%s", cause, plan)
	}
	testenv.Consistently(s, time.Second, ref.String()+" stays", func() bool {
		obj := cluster.Find(s, ref)
		return obj != nil && obj.GetDeletionTimestamp() == nil
	})
}

func (s *site) raises(reason string) {
	s.Helper()
	testenv.Eventually(s, "a Warning Event "+reason, func() bool {
		return slices.ContainsFunc(cluster.List(s, testenv.Ref{APIVersion: "v1", Kind: "Event", Namespace: s.ns}), func(event unstructured.Unstructured) bool {
			return event.Object["reason"] == reason && event.Object["type"] == "Warning"
		})
	})
}
