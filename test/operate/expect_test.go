package operate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

// quiet is how long a test watches for something that must not happen.
const quiet = time.Second

type object = unstructured.Unstructured

// report is the status that the leader stores, and that `tend status -o json` prints.
type report struct {
	Leader, RulesError string
	Warnings           []string
	Rules              []ruleReport
}

type ruleReport struct {
	Name, State, Detail               string
	Matches, Failing, Cleaning, Stuck int
	NextExpiry                        time.Time
}

func (r report) rule(name string) ruleReport {
	if i := slices.IndexFunc(r.Rules, func(rule ruleReport) bool { return rule.Name == name }); i >= 0 {
		return r.Rules[i]
	}
	return ruleReport{}
}

func (r report) warnsOf(text string) bool {
	return strings.Contains(strings.Join(r.Warnings, "\n"), text)
}

// reports waits for a stored status. That is much cheaper than to run `tend status` again and again.
func (s *site) reports(what string, holds func(report) bool) {
	s.Helper()
	state := testenv.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: s.ns, Name: s.ns + "-state"}
	cluster.WaitFor(s, state, "reports "+what, func(obj *object) bool {
		var stored report
		text, _ := testenv.Field(obj, "data", "status.json").(string)
		return json.Unmarshal([]byte(text), &stored) == nil && holds(stored)
	})
}

// inState waits until a rule is reported in a state, with the text in its detail.
func (s *site) inState(rule, state, detail string) {
	s.Helper()
	s.reports(fmt.Sprintf("%s as %s %s", rule, state, detail), func(r report) bool {
		return r.rule(rule).State == state && strings.Contains(r.rule(rule).Detail, s.expand(detail))
	})
}

// status runs `tend status`.
func (s *site) status(flags ...string) string {
	s.Helper()
	return cluster.Admin.Tend(s, append([]string{"status", "--instance", s.ns, "--state-namespace", s.ns}, flags...)...).OK(s)
}

func (s *site) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, s.expand(part)) {
			s.Errorf("%q is not in:\n%s", s.expand(part), text)
		}
	}
}

func (s *site) metric(tend *testenv.Controller, want float64, name string, labels ...string) {
	s.Helper()
	testenv.Eventually(s, fmt.Sprintf("%s%v is %v", name, labels, want), func() bool { return tend.Metric(s, name, labels...) == want })
}

// sweeps shows that the sweep rule of this name is at work.
func (s *site) sweeps(rule string) {
	s.Helper()
	cluster.WaitGone(s, s.prey(rule))
}

func (s *site) survives(refs ...testenv.Ref) {
	s.Helper()
	testenv.Consistently(s, quiet, fmt.Sprint(refs, " exist"), func() bool {
		return !slices.ContainsFunc(refs, func(ref testenv.Ref) bool { return cluster.Find(s, ref) == nil })
	})
}

func (s *site) finalizers(ref testenv.Ref, want ...string) {
	s.Helper()
	cluster.WaitFor(s, ref, fmt.Sprint("has the finalizers ", want), func(obj *object) bool { return slices.Equal(obj.GetFinalizers(), want) })
}

// writes are tend's requests to change objects of a resource, refused ones too, each as "VERB NAME".
func (s *site) writes(resource string) (writes []string) {
	s.Helper()
	for _, write := range cluster.Writes(s, s.user) {
		if write.ObjectRef.Resource == resource {
			writes = append(writes, write.Verb+" "+write.ObjectRef.Name)
		}
	}
	return writes
}

func (s *site) noProblems(tend *testenv.Controller) {
	s.Helper()
	for _, line := range tend.Problems() {
		s.Errorf("tend logged %s", line.Raw)
	}
}

func (s *site) await(what string, happened <-chan struct{}) {
	s.Helper()
	select {
	case <-happened:
	case <-time.After(testenv.Patience):
		s.Fatalf("this never happened: %s", what)
	}
}
