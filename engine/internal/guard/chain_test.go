package guard

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// facts agree to everything but what is named.
type facts struct{ refuses string }

func (f facts) wait(name string) change.Result {
	if f.refuses == name {
		return change.Hold(name, time.Time{})
	}
	return change.Result{}
}

func (f facts) ClockDoubt() error {
	if f.refuses == "clock" {
		return errors.New("clock")
	}
	return nil
}

func (f facts) Count() func() {
	if f.refuses == "count" {
		return nil
	}
	return func() {}
}

func (f facts) Pause() change.Result                      { return f.wait("pause") }
func (f facts) Halt() (change.Result, error)              { return f.wait("halt"), nil }
func (f facts) AwaitFinalizers() change.Result            { return f.wait("finalizers") }
func (f facts) Admit() bool                               { return f.refuses != "share" }
func (f facts) Confirm() ([]string, change.Result, error) { return nil, f.wait("confirmation"), nil }
func (f facts) Copied() (change.Result, bool, error)      { return f.wait("archive"), true, nil }
func (facts) Copy()                                       {}
func (facts) Ranked() bool                                { return false }
func (facts) Report(_, _ string)                          {}

var (
	now     = time.Unix(1e9, 0)
	widgets = kube.Intern(kube.Type{Kind: "Widget", Namespaced: true})
)

// request is an operation in a namespace, which no guard objects to unless that is protected.
func request(op string, namespace string) *Request {
	obj := kube.Object{"metadata": map[string]any{"namespace": namespace, "name": "w", "uid": "1"}}
	return &Request{
		Change: &change.Change{Key: kube.KeyOf(widgets, obj), Object: obj, Op: operations(obj)[op]},
		Now:    now, Own: kube.Own{StateNamespace: "tend-system"}, Rule: &rules.Rule{}, Facts: facts{},
	}
}

func operations(obj kube.Object) map[string]change.Op {
	return map[string]change.Op{
		"MergePatch": change.MergePatch{}, "Delete": change.Delete{}, "Create": change.Create{Object: obj},
		"Evict": change.Evict{}, "Apply": change.Apply{Object: obj}, "Event": change.Event{}, "HTTP": change.HTTP{}, "Job": change.Job{Object: obj},
	}
}

func sent(chain *Chain, r *Request) (sent bool) {
	result, err := chain.Send(r, func() (change.Result, error) {
		sent = true
		return change.Result{}, nil
	})
	return sent && err == nil && !result.Waits()
}

// provoke returns a request that one guard has reason to refuse.
func provoke(chain *Chain, guard, op string) *Request {
	r := request(op, "a")
	r.Facts = facts{guard}
	switch guard {
	case "scope":
		r.Scope = kube.Scope{"b"}
	case "protection":
		r = request(op, "kube-system")
	case "pace":
		for range freeWrites {
			sent(chain, request(op, "a"))
		}
	case "archive":
		r.Archive = &rules.Archive{KeepFor: time.Hour}
	case "keep-until":
		r.Object = r.Object.Merged(kube.Nest("2100-01-01", "metadata", "annotations", kube.KeepUntilAnnotation))
	case "limit":
		r.Rule.Limit, r.Limiter = rules.Limit{Writes: 1, Per: time.Hour}, &Limiter{}
		first := *r
		sent(chain, &first)
	}
	return r
}

func TestEveryOperationPassesEveryGuard(t *testing.T) {
	all := slices.Sorted(maps.Keys(operations(nil)))
	destroying := []string{"Delete", "Evict"}
	storing := append([]string{"MergePatch", "Create", "Apply"}, destroying...)
	writing := append([]string{"Job"}, storing...)
	refused := map[string][]string{
		"scope": writing, "protection": writing, "clock": destroying, "halt": destroying, "finalizers": destroying,
		"pace": storing, "share": all, "archive": destroying, "limit": storing, "confirmation": destroying,
		"keep-until": destroying, "pause": all, "count": destroying,
	}
	for method := range reflect.TypeFor[change.Executor]().Methods() {
		if !slices.Contains(all, method.Name) {
			t.Errorf("the table lacks the operation %s", method.Name)
		}
	}
	if len(refused) != len(guards) {
		t.Errorf("the table has %d guards, and the chain %d", len(refused), len(guards))
	}
	for _, op := range all {
		if !sent(NewChain(), request(op, "a")) {
			t.Errorf("%s is refused for no reason", op)
		}
		for _, guard := range guards {
			chain := NewChain()
			if got, want := sent(chain, provoke(chain, guard.name, op)), !slices.Contains(refused[guard.name], op); got != want {
				t.Errorf("%s against the %s guard: sent is %t, want %t", op, guard.name, got, want)
			}
		}
	}
}

func TestWhatTendPutOnAProtectedObjectCanComeOff(t *testing.T) {
	for action, want := range map[change.Kind]bool{
		change.KindRemoveFinalizer: true, change.KindBookkeeping: true, change.KindAddFinalizer: false, change.KindPatch: false,
	} {
		r := request("MergePatch", "kube-system")
		if r.Kind = action; sent(NewChain(), r) != want {
			t.Errorf("%s: sent is %t", action, !want)
		}
	}
}

func TestAJobMayRunInTheStateNamespaceWhereverThatIs(t *testing.T) {
	for op, want := range map[string]bool{"Job": true, "Create": false} {
		r := request(op, "kube-system")
		if r.StateNamespace, r.Scope = "kube-system", (kube.Scope{"a"}); sent(NewChain(), r) != want {
			t.Errorf("%s: sent is %t", op, !want)
		}
	}
}
