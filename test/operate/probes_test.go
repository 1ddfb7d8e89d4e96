package operate

import (
	"io"
	"net/http"
	"strings"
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

func TestAStartWaitsForTheAPIServerAndForValidRules(t *testing.T) {
	s := newSite(t)
	proxy := s.proxy()
	mend := proxy.Inject(testenv.On("", ""), testenv.Answer(http.StatusServiceUnavailable))
	s.rulesInConfigMap("[{name: broken, resource: pods, actions: [delte: {}]}]")
	tend := s.start()
	waitsFor := func(what, detail string) {
		t.Helper()
		tend.WaitLog(t, what, detail)
		s.metric(tend, 1, "tend_warnings")
		testenv.Eventually(t, "/readyz says "+what, func() bool {
			return probe(t, tend, "/readyz") == "503 "+what && probe(t, tend, "/healthz") == "200 ok"
		})
	}
	waitsFor("waiting for the API server", "reading rules")
	mend()
	waitsFor("waiting for valid rules", "delte")
	s.metric(tend, 0, "tend_rules_valid")
	s.rulesInConfigMap(sweep("any"))
	tend.WaitLeading(t)
	s.sweeps("any")
	s.metric(tend, 0, "tend_warnings")
}

func probe(t *testing.T, tend *testenv.Controller, path string) string {
	t.Helper()
	response, err := http.Get(tend.URL + path)
	testenv.Must(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	testenv.Must(t, err)
	return response.Status[:4] + strings.TrimSpace(string(body))
}
