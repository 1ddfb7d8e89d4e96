package operators_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/test/testenv"
)

func (p *player) expect(s step, began time.Time) {
	if s.Logged != nil {
		p.tend.WaitLog(p.t, s.Logged...)
	}
	if s.Called != nil {
		p.waitForLines("call", [][]string{s.Called}, func() []string {
			p.mu.Lock()
			defer p.mu.Unlock()
			return slices.Clone(p.calls)
		})
	}
	if s.Event != nil {
		p.waitForLines("Event", [][]string{s.Event}, p.events)
	}
	for _, name := range s.Gone {
		p.cluster.WaitGone(p.t, p.ref(name))
	}
	for name, sources := range s.Holds {
		p.waitUntilTrue(p.ref(name), sources)
	}
	if s.Wrote != nil {
		p.waitForLines("writes", s.Wrote, func() []string { return describe(p.writes(began)) })
	}
	if s.NotEarly {
		for _, write := range p.writes(began) {
			if write.Verb == "delete" && write.Received.Before(p.soon) {
				p.t.Fatalf("%s came at %s, before %s", write, write.Received, p.soon)
			}
		}
	}
	if s.Quiet {
		testenv.Eventually(p.t, "tend has visited an object", func() bool { return p.tend.Metric(p.t, "tend_visits_total") > 0 })
		time.Sleep(time.Second)
		if writes := p.writes(p.started); len(writes) > 0 {
			p.t.Fatalf("tend wrote at rest: %v", writes)
		}
	}
}

// waitUntilTrue waits for all expressions to hold of one version of the object.
func (p *player) waitUntilTrue(ref testenv.Ref, sources []string) {
	all := "(" + strings.Join(sources, ") && (") + ")"
	compiled, err := expr.Compile(all, expr.Scope{}, expr.Bool, p.example)
	testenv.Must(p.t, err)
	p.cluster.WaitFor(p.t, ref, all, func(obj *unstructured.Unstructured) bool {
		holds, err := expr.NewEval(expr.Inputs{Object: obj.Object, Now: time.Now()}).Bool(compiled, nil)
		return err == nil && holds
	})
}

// waitForLines waits until each list of texts is found in a line, in order.
func (p *player) waitForLines(what string, wanted [][]string, read func() []string) {
	var lines []string
	defer func() {
		if p.t.Failed() {
			p.t.Logf("last seen:\n%s", strings.Join(lines, "\n"))
		}
	}()
	testenv.Eventually(p.t, fmt.Sprintf("%s with %q", what, wanted), func() bool {
		lines = read()
		missing := wanted
		for _, line := range lines {
			if len(missing) > 0 && !slices.ContainsFunc(missing[0], func(text string) bool { return !strings.Contains(line, text) }) {
				missing = missing[1:]
			}
		}
		return len(missing) == 0
	})
}

// writes leaves out tend's Lease and state.
func (p *player) writes(since time.Time) []testenv.AuditEvent {
	writes := slices.DeleteFunc(p.cluster.Writes(p.t, p.user), func(e testenv.AuditEvent) bool {
		return e.ObjectRef.Namespace == p.stateNamespace || e.Received.Before(since)
	})
	slices.SortFunc(writes, func(a, b testenv.AuditEvent) int { return a.Received.Compare(b.Received) })
	return writes
}

func describe(writes []testenv.AuditEvent) (lines []string) {
	for _, e := range writes {
		if e.ResponseStatus.Code < http.StatusMultipleChoices {
			lines = append(lines, fmt.Sprintf("%s %s %s %s", e.Verb, e.ObjectRef.Resource, e.ObjectRef.Name, e.RequestObject))
		}
	}
	return lines
}

func (p *player) events() (lines []string) {
	list, err := p.cluster.Client.CoreV1().Events("").List(p.t.Context(), metav1.ListOptions{})
	testenv.Must(p.t, err)
	for _, e := range list.Items {
		lines = append(lines, fmt.Sprintf("%s %s %s %s: %s", e.Type, e.Reason, e.InvolvedObject.Kind, e.InvolvedObject.Name, e.Message))
	}
	return lines
}
