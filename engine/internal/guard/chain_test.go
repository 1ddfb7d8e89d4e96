package guard

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/rank"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// cluster takes every change and copy, but for the copies that it is told to keep waiting.
type cluster struct {
	sent, copying bool
}

func (c *cluster) Apply(context.Context, *change.Change) (change.Result, error) {
	c.sent = true
	return change.Result{}, nil
}

func (c *cluster) Copied(*change.Change) (change.Result, bool, error) {
	return change.Result{}, !c.copying, nil
}
func (*cluster) Copy(*change.Change) {}

var (
	now     = time.Unix(1e9, 0)
	widgets = kube.Intern(kube.Type{Kind: "Widget", Namespaced: true})
)

// request is an operation in a namespace, which no guard objects to unless that is protected.
func request(op string, namespace string) *Request {
	obj := kube.Object{"metadata": map[string]any{"namespace": namespace, "name": "w", "uid": "1"}}
	return &Request{
		Change: &change.Change{Key: kube.KeyOf(widgets, obj), Object: obj, Op: operations(obj)[op]},
		Now:    now, Rule: &Rule{Rule: holds.Rule{Rule: &rules.Rule{}}}, Archiver: &cluster{},
	}
}

func operations(obj kube.Object) map[string]change.Op {
	return map[string]change.Op{
		"MergePatch": change.MergePatch{}, "Delete": change.Delete{}, "Create": change.Create{Object: obj},
		"Evict": change.Evict{}, "Apply": change.Apply{Object: obj}, "Event": change.Event{}, "HTTP": change.HTTP{}, "Job": change.Job{Object: obj},
	}
}

func newChain() *Chain {
	return &Chain{Own: kube.Own{StateNamespace: "tend-system"}, Ledger: &holds.Ledger{}, Memory: NewMemory()}
}

func sent(chain *Chain, r *Request) bool { return sentOn(Confirmation{}, chain, r) }

func sentOn(confirmation Confirmation, chain *Chain, r *Request) bool {
	to := &cluster{}
	cleared, res := chain.Clear(r)
	return res.Done() && cleared.Send(context.Background(), confirmation, to).Done() && to.sent
}

// sentDespite reports whether an operation is sent although one guard has reason to refuse it.
func sentDespite(guard, op string) bool {
	chain, r, confirmation := newChain(), request(op, "a"), Confirmation{}
	switch guard {
	case "scope":
		chain.Scope = kube.Scope{"b"}
	case "protection":
		r = request(op, "kube-system")
	case "spared":
		r.Object = r.Object.Merged(kube.Nest("2100-01-01", "metadata", "annotations", kube.KeepUntilAnnotation))
	case "notice":
		r.NeedsNotice = true
	case "clock":
		r.Timed, r.ClockDoubt = true, errors.New("the clock is wrong")
	case "halt":
		r.Rule.Limit.HaltAbove = &rules.Threshold{}
		r.Rule.Ranking = rank.New(r.Rule.Rule.Rule)
	case "pause":
		chain.Ledger.Request(state.Encode(state.Requests{Version: state.Version, Pauses: map[string]state.Pause{state.AllRules: {}}}))
	case "finalizers":
		r.Unfinalized = change.Hold("until it has its finalizer", time.Time{})
	case "pace":
		for range freeWrites {
			sent(chain, request(op, "a"))
		}
	case "share":
		r.Admit = func(string) bool { return false }
	case "archive":
		r.Archive, r.Archiver = &rules.Archive{KeepFor: time.Hour}, &cluster{copying: true}
	case "count":
		r.Rule.Limit.Within, chain.Ledger.Changed = time.Hour, func() {}
	case "limit":
		r.Rule.Limit, r.Rule.Limiter = rules.Limit{Writes: 1, Per: time.Hour}, &Limiter{}
		first := *r
		sent(chain, &first)
	case "confirmation":
		confirmation.Status = change.Unconfirmed
	}
	return sentOn(confirmation, chain, r)
}

func TestEveryOperationPassesEveryGuard(t *testing.T) {
	all := slices.Sorted(maps.Keys(operations(nil)))
	destroying := []string{"Delete", "Evict"}
	storing := append([]string{"MergePatch", "Create", "Apply"}, destroying...)
	writing := append([]string{"Job"}, storing...)
	refused := map[string][]string{
		"scope": writing, "protection": writing, "clock": destroying, "halt": destroying, "finalizers": destroying,
		"pace": storing, "share": all, "archive": destroying, "limit": storing, "confirmation": destroying,
		"spared": destroying, "notice": destroying, "pause": all, "count": destroying,
	}
	for method := range reflect.TypeFor[change.Executor]().Methods() {
		if !slices.Contains(all, method.Name) {
			t.Errorf("the table lacks the operation %s", method.Name)
		}
	}
	names := []string{"confirmation"}
	for _, guard := range guards {
		names = append(names, guard.name)
	}
	if len(refused) != len(names) {
		t.Errorf("the table has %d guards, and the chain %d", len(refused), len(names))
	}
	for _, op := range all {
		if !sent(newChain(), request(op, "a")) {
			t.Errorf("%s is refused for no reason", op)
		}
		for _, guard := range names {
			if got, want := sentDespite(guard, op), !slices.Contains(refused[guard], op); got != want {
				t.Errorf("%s against the %s guard: sent is %t, want %t", op, guard, got, want)
			}
		}
	}
}

func TestWhatTendPutOnAProtectedObjectCanComeOff(t *testing.T) {
	for action, want := range map[change.Kind]bool{
		change.KindRemoveFinalizer: true, change.KindBookkeeping: true, change.KindAddFinalizer: false, change.KindPatch: false,
	} {
		r := request("MergePatch", "kube-system")
		r.Kind = action
		if sent(newChain(), r) != want {
			t.Errorf("%s: sent is %t", action, !want)
		}
	}
}

func TestAJobMayRunInTheStateNamespaceWhereverThatIs(t *testing.T) {
	for op, want := range map[string]bool{"Job": true, "Create": false} {
		chain := newChain()
		chain.Own.StateNamespace, chain.Scope = "kube-system", kube.Scope{"a"}
		if sent(chain, request(op, "kube-system")) != want {
			t.Errorf("%s: sent is %t", op, !want)
		}
	}
}
