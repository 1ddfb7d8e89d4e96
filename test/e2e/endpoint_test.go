package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// endpoint is a loopback HTTP server that records its calls.
type endpoint struct {
	url, host string

	mu     sync.Mutex
	seen   []call
	answer http.HandlerFunc
}

type call struct {
	method, uri, body string
	header            http.Header
}

func (c call) key() string { return c.header.Get("Idempotency-Key") }

// endpoint answers 200 until told otherwise. Start it before tend, so that it stops after.
func (w *world) endpoint() *endpoint {
	e := &endpoint{answer: status(http.StatusOK)}
	server := httptest.NewServer(e)
	w.Cleanup(server.Close)
	e.url, e.host = server.URL, server.Listener.Addr().String()
	return e
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a short body fails the test that looks at it
	e.mu.Lock()
	e.seen = append(e.seen, call{r.Method, r.RequestURI, string(body), r.Header.Clone()})
	answer := e.answer
	e.mu.Unlock()
	answer(w, r)
}

func (e *endpoint) answerWith(answer http.HandlerFunc) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.answer = answer
}

// calls returns those whose URI starts with prefix.
func (e *endpoint) calls(prefix string) []call {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(e.seen), func(c call) bool { return !strings.HasPrefix(c.uri, prefix) })
}

func (e *endpoint) uris() []string {
	uris := []string{}
	for _, c := range e.calls("") {
		uris = append(uris, c.uri)
	}
	return uris
}

// called waits for at least n calls under prefix.
func (w *world) called(e *endpoint, prefix string, n int) []call {
	w.Helper()
	w.eventually("the endpoint is called at "+prefix, func() bool { return len(e.calls(prefix)) >= n })
	return e.calls(prefix)
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
