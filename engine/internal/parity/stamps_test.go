package parity

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubetend/tend/engine/internal/kube"
)

// stamps makes the API server seem to run on the virtual clock, by rewriting the
// times that it puts on objects. The answer to a write passes through before the
// clock can move, so an object or a deletion is always first seen when it happens.
type stamps struct {
	mu      sync.Mutex
	now     time.Time
	created map[string]time.Time
	deleted map[string]deletion
}

type deletion struct {
	deadline time.Time
	grace    time.Duration
}

func newStamps(now time.Time) *stamps {
	return &stamps{now: now, created: map[string]time.Time{}, deleted: map[string]deletion{}}
}

// set moves the clock, and returns a function that moves it back.
func (s *stamps) set(now time.Time) (undo func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.now
	s.now = now
	return func() { s.set(before) }
}

// renew makes an object that cannot be created afresh seem so.
func (s *stamps) renew(uid string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.created[uid] = s.now
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (s *stamps) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		response.Header.Del("Date")
		if strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
			response.Header.Del("Content-Length")
			response.ContentLength = -1
			response.Body = &restamped{Closer: response.Body, values: json.NewDecoder(response.Body), stamps: s}
		}
		return response, nil
	})
}

// restamped is an answer, or the stream of a watch, rewritten a value at a time.
type restamped struct {
	io.Closer
	values *json.Decoder
	stamps *stamps
	ready  bytes.Buffer
}

func (r *restamped) Read(buffer []byte) (int, error) {
	if r.ready.Len() == 0 {
		var raw json.RawMessage
		if err := r.values.Decode(&raw); err != nil {
			return 0, err
		}
		var value map[string]any
		if !bytes.Contains(raw, []byte(`"uid"`)) || utiljson.Unmarshal(raw, &value) != nil {
			r.ready.Write(append(raw, '\n'))
			return r.ready.Read(buffer)
		}
		for _, obj := range append(kube.Object(value).List("items"), value, value["object"]) {
			if obj, ok := obj.(map[string]any); ok && kube.Object(obj).UID() != "" {
				r.stamps.rewrite(obj)
			}
		}
		if err := json.NewEncoder(&r.ready).Encode(value); err != nil {
			return 0, err
		}
	}
	return r.ready.Read(buffer)
}

func (s *stamps) rewrite(obj kube.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	uid, metadata := obj.UID(), obj.Map("metadata")
	if _, seen := s.created[uid]; !seen {
		s.created[uid] = s.now
	}
	metadata["creationTimestamp"] = s.created[uid].Format(time.RFC3339)
	if !obj.Deleting() {
		return
	}
	seconds, _ := metadata["deletionGracePeriodSeconds"].(int64)
	grace := time.Duration(seconds) * time.Second
	if known, seen := s.deleted[uid]; !seen || grace < known.grace {
		s.deleted[uid] = deletion{s.now.Add(grace), grace}
	}
	metadata["deletionTimestamp"] = s.deleted[uid].deadline.Format(time.RFC3339)
}
