package execute

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
)

// hanging has calls that end only when they are cancelled. Each object, known by its number, has one.
type hanging struct {
	Calls
	t              *testing.T
	started, woken chan int
}

func (h *hanging) reconcile(n int, wanted bool) (result change.Result) {
	key := kube.Key{Name: fmt.Sprint(n)}
	if wanted {
		_, result = h.do(h.t.Context(), &change.Change{Rule: "r", Key: key, CallKey: key.Name}, func(ctx context.Context) (change.Response, error) {
			h.started <- n
			<-ctx.Done()
			if h.t.Context().Err() == nil && !errors.Is(context.Cause(ctx), errUnwanted) {
				h.t.Errorf("call %d ended with %v", n, context.Cause(ctx))
			}
			return change.Response{}, ctx.Err()
		}, func() { h.woken <- n })
	}
	h.Settle(key, func(change.Call) bool { return wanted })
	synctest.Wait()
	return result
}

func drain(numbers chan int) (all []int) {
	for len(numbers) > 0 {
		all = append(all, <-numbers)
	}
	return all
}

func TestFreedSlotGoesToTheFirstCallThatIsStillWanted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &hanging{t: t, started: make(chan int, 100), woken: make(chan int, 100)}
		expect := func(what string, numbers chan int, want ...int) {
			t.Helper()
			if got := drain(numbers); fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("%s: got %v, want %v", what, got, want)
			}
		}
		for n := range callsPerRule + 3 {
			if result := h.reconcile(n, true); n >= callsPerRule && (result.Status != change.Deferred || !strings.HasPrefix(result.Why(), "queued")) {
				t.Fatalf("call %d: %+v", n, result)
			}
		}
		if got := len(drain(h.started)); got != callsPerRule || h.Loads()["r"] != (Load{callsPerRule, 3}) {
			t.Fatalf("%d calls started, and the load is %v", got, h.Loads())
		}

		h.reconcile(0, false)
		expect("woken by a cancellation", h.woken, 0, 64)
		h.reconcile(64, false)
		expect("woken by a call that is no longer wanted", h.woken, 65)
		expect("started without a reconcile", h.started)
		h.reconcile(65, true)
		expect("started", h.started, 65)
		if h.Loads()["r"] != (Load{callsPerRule, 1}) {
			t.Errorf("the load is %v", h.Loads())
		}
	})
}
