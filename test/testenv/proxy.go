package testenv

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
)

// Proxy stands between a client and the API server, and injects faults.
type Proxy struct {
	// User reaches the API server through the proxy, with the original user's identity.
	User *User

	upstream http.Handler
	mu       sync.Mutex
	hooks    []*hook
	holds    map[*hold]bool
	watches  map[*Request]context.CancelFunc
}

// Request is a request as the API server understands it: verb, resource, namespace, name.
type Request = request.RequestInfo

type hook struct {
	match Match
	fault Fault
}

type hold struct {
	resource string
	released chan struct{}
}

var requestParser = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// NewProxy starts a loopback proxy for user, until the test ends.
func NewProxy(t testing.TB, user *User) *Proxy {
	t.Helper()
	target, err := url.Parse(user.Config.Host)
	Must(t, err)
	transport, err := rest.TransportFor(user.Config)
	Must(t, err)
	quiet := log.New(io.Discard, "", 0) // broken connections are the point
	p := &Proxy{holds: map[*hold]bool{}, watches: map[*Request]context.CancelFunc{}}
	p.upstream = &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      quiet,
		ErrorHandler:  func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}

	ctx, cancel := context.WithCancel(background)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.serve(ctx, w, r) }))
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.StartTLS()
	t.Cleanup(func() {
		cancel()
		server.CloseClientConnections()
		server.Close()
	})
	config := &rest.Config{Host: server.URL, QPS: -1}
	config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	p.User = NewUser(t, user.Name, config, "default")
	return p
}

func (p *Proxy) serve(lifetime context.Context, w http.ResponseWriter, r *http.Request) {
	info, err := requestParser.NewRequestInfo(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(lifetime, cancel)()

	p.mu.Lock()
	hooks := slices.Clone(p.hooks)
	if info.Verb == "watch" {
		p.watches[info] = cancel
		defer p.locked(func() { delete(p.watches, info) })
		w = &watchWriter{ResponseWriter: w, wait: func() error { return p.waitForHolds(ctx, info.Resource) }}
	}
	p.mu.Unlock()

	handler := p.upstream
	for _, h := range slices.Backward(hooks) {
		next := handler
		handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if h.match(info) {
				h.fault(w, r, next)
			} else {
				next.ServeHTTP(w, r)
			}
		})
	}
	handler.ServeHTTP(w, r.WithContext(ctx))
}

func (p *Proxy) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

// Inject applies fault to the requests that match, after the faults injected before it.
func (p *Proxy) Inject(match Match, fault Fault) (remove func()) {
	h := &hook{match, fault}
	p.locked(func() { p.hooks = append(p.hooks, h) })
	return func() {
		p.locked(func() { p.hooks = slices.DeleteFunc(p.hooks, func(other *hook) bool { return other == h }) })
	}
}

// HoldWatches keeps the events of a resource ("pods"; "" for all) from the client
// until release, on open and future watches. Other requests pass.
func (p *Proxy) HoldWatches(resource string) (release func()) {
	h := &hold{resource, make(chan struct{})}
	p.locked(func() { p.holds[h] = true })
	return sync.OnceFunc(func() {
		p.locked(func() { delete(p.holds, h) })
		close(h.released)
	})
}

// DropWatches breaks the open watches of a resource ("" for all); held events are lost.
func (p *Proxy) DropWatches(resource string) {
	for _, cancel := range p.openWatches(resource) {
		cancel()
	}
}

// Watches counts the open watches of a resource ("" for all).
func (p *Proxy) Watches(resource string) int { return len(p.openWatches(resource)) }

func (p *Proxy) openWatches(resource string) (cancels []context.CancelFunc) {
	p.locked(func() {
		for info, cancel := range p.watches {
			if resource == "" || resource == info.Resource {
				cancels = append(cancels, cancel)
			}
		}
	})
	return cancels
}

func (p *Proxy) waitForHolds(ctx context.Context, resource string) error {
	var holds []*hold
	p.locked(func() {
		for h := range p.holds {
			if h.resource == "" || h.resource == resource {
				holds = append(holds, h)
			}
		}
	})
	for _, h := range holds {
		select {
		case <-h.released:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

type watchWriter struct {
	http.ResponseWriter
	wait func() error
}

func (w *watchWriter) Write(data []byte) (int, error) {
	if err := w.wait(); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(data)
}

func (w *watchWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
