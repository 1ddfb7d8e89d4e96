package operate

import (
	"net/http"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

func TestProbes(t *testing.T) {
	s := newSite(t)
	proxy := s.proxy()
	pause, listing, resume := testenv.Pause()
	proxy.Inject(testenv.On("list", "widgets"), pause)
	s.rules(sweep("any"))
	tend := s.start()
	answers := func(when, path string, want int) {
		t.Helper()
		response, err := http.Get(tend.URL + path)
		testenv.Must(t, err)
		testenv.Must(t, response.Body.Close())
		if response.StatusCode != want {
			t.Errorf("%s, %s answers %d, want %d", when, path, response.StatusCode, want)
		}
	}
	s.await("tend lists the widgets", listing)
	answers("while caches fill", "/healthz", http.StatusOK)
	answers("while caches fill", "/readyz", http.StatusServiceUnavailable)
	resume()
	tend.WaitLeading(t)

	mend := proxy.Inject(testenv.On("", ""), testenv.Answer(http.StatusServiceUnavailable))
	proxy.DropWatches("")
	s.metric(tend, 1, "tend_rule_state", `state="waiting"`)
	answers("without the API server", "/healthz", http.StatusOK)
	answers("without the API server", "/readyz", http.StatusOK)
	mend()
	s.sweeps("any")
	s.metric(tend, 0, "tend_warnings")
}
