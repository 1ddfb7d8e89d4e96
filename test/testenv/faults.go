package testenv

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Match chooses requests. It is called from many goroutines.
type Match func(*Request) bool

// Fault handles a request in place of next, which leads to the API server.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// On matches comma-separated verbs and resources, where "" is any: On("patch,delete", "pods").
func On(verbs, resources string) Match {
	among := func(list, word string) bool { return list == "" || slices.Contains(strings.Split(list, ","), word) }
	return func(r *Request) bool { return among(verbs, r.Verb) && among(resources, r.Resource) }
}

// Named narrows m to one object name.
func (m Match) Named(name string) Match {
	return func(r *Request) bool { return r.Name == name && m(r) }
}

// First narrows m to the first n requests that it matches.
func (m Match) First(n int) Match {
	var seen atomic.Int64
	return func(r *Request) bool { return m(r) && seen.Add(1) <= int64(n) }
}

// Answer replies with a failure Status and keeps the request from the API server.
// A 429 asks for a retry after one second.
func Answer(code int) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		status := apierrors.NewGenericServerResponse(code, r.Method, schema.GroupResource{}, "", "injected fault", 0, false).Status()
		status.APIVersion, status.Kind = "v1", "Status"
		if code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(status) // the client may have gone
	}
}

// Delay passes the request on after d, unless the client gives up first.
func Delay(d time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		select {
		case <-time.After(d):
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
			panic(http.ErrAbortHandler)
		}
	}
}

// Pause holds requests until resume is called. arrived is closed when the first is held.
func Pause() (fault Fault, arrived <-chan struct{}, resume func()) {
	first, resumed := make(chan struct{}), make(chan struct{})
	var seen atomic.Bool
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !seen.Swap(true) {
			close(first)
		}
		select {
		case <-resumed:
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
			panic(http.ErrAbortHandler)
		}
	}, first, func() { close(resumed) }
}

// LoseReply lets the API server carry out the request, then breaks the connection.
func LoseReply() Fault {
	return func(_ http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	}
}

// SkewDate shifts the reply's Date header. A negative d makes the client's clock seem ahead.
func SkewDate(d time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(&dateWriter{w, d}, r)
	}
}

type dateWriter struct {
	http.ResponseWriter
	skew time.Duration
}

func (w *dateWriter) WriteHeader(code int) {
	w.Header().Set("Date", time.Now().Add(w.skew).UTC().Format(http.TimeFormat))
	w.ResponseWriter.WriteHeader(code)
}

func (w *dateWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
