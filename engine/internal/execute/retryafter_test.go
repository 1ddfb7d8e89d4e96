package execute

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules/expr"
)

func TestRetryAfterIsReadAndBounded(t *testing.T) {
	for _, c := range []struct {
		status int
		header string
		want   time.Duration
	}{
		{429, "600", 10 * time.Minute}, {503, "1.5", 1500 * time.Millisecond}, {429, "99999999999999999999999", time.Hour},
		{503, "Thu, 01 Jan 2026 00:02:00 GMT", 2 * time.Minute}, {503, "Fri, 01 Jan 2027 00:00:00 GMT", time.Hour},
		{429, "Wed, 31 Dec 2025 00:00:00 GMT", 0}, {429, "", 0}, {429, "-5", 0}, {429, "NaN", 0}, {429, "soon", 0}, {500, "600", 0},
	} {
		header := http.Header{"Retry-After": {c.header}, "Date": {"Thu, 01 Jan 2026 00:00:00 GMT"}}
		if got := retryAfter(&http.Response{StatusCode: c.status, Header: header}); got != c.want {
			t.Errorf("%d with %q: got %s, want %s", c.status, c.header, got, c.want)
		}
	}
}

// limited answers every request with 429, and counts them.
type limited struct{ requests int }

func (l *limited) RoundTrip(*http.Request) (*http.Response, error) {
	l.requests++
	return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"600"}}, Body: http.NoBody}, nil
}

func TestRetryAfterQuietsOneRulesCallsToOneHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		web, err := NewWeb([]string{"*.example.com"}, "", "tend")
		if err != nil {
			t.Fatal(err)
		}
		server, calls := &limited{}, &Calls{}
		web.SendThrough(server)
		// reconcile asks for a call, and again once it has ended.
		reconcile := func(rule, object, address string, wantRequests int) (result change.Result, err error) {
			t.Helper()
			before := server.requests
			c := &change.Change{Rule: rule, Key: kube.Key{Name: object}, CallKey: rule + object}
			for result.Status = change.Running; result.Status == change.Running; synctest.Wait() {
				x := Executor{Web: web, Calls: calls, Now: time.Now(), BeforeCall: func() error { return nil }, AfterCall: func() {}}
				result, err = x.HTTP(t.Context(), c, change.HTTP{Method: "GET", URL: expr.Text{{Text: address}}, Timeout: time.Second})
			}
			if got := server.requests - before; got != wantRequests {
				t.Fatalf("rule %s sent %d requests to %s, want %d", rule, got, address, wantRequests)
			}
			return result, err
		}

		_, err = reconcile("a", "1", "https://api.example.com/1", 1)
		if seconds, _ := apierrors.SuggestsClientDelay(err); seconds < 600 || seconds > 601 {
			t.Errorf("%v is retried after %d seconds", err, seconds)
		}
		// Another process takes over.
		next := &holds.Ledger{}
		if err := next.Restore(state.Encode(web.ledger.Snapshot(time.Now(), true)), time.Now()); err != nil {
			t.Fatal(err)
		}
		web.RememberIn(next)
		time.Sleep(599 * time.Second)
		held, err := reconcile("a", "2", "https://API.example.com:443/2", 0)
		if err != nil || held.Status != change.Held || time.Until(held.RequeueAt) != 2*time.Second {
			t.Errorf("another object's call gives %+v, %v", held, err)
		}
		_, _ = reconcile("b", "2", "https://api.example.com/2", 1)
		_, _ = reconcile("a", "3", "https://other.example.com/3", 1)
		time.Sleep(time.Until(held.RequeueAt))
		_, _ = reconcile("a", "2", "https://api.example.com/2", 1)
	})
}
