package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubetend/tend/engine/internal/kube"
)

const (
	// probation is how long a watch must last to count as working, after one that opened and then failed.
	probation = time.Second
	// A streamed list brings an object every listPace, and may fall behind that by listSlack.
	// Anything slower is taken for a plain watch, whose end would never come.
	listPace, listSlack = 10 * time.Millisecond, 5 * time.Second
)

var (
	// errClosed is the end of a watch's connection, clean or not. The next request tells whether the server is there.
	errClosed   = errors.New("the watch was closed")
	errCutShort = errors.New("the server keeps ending the watch at once")
)

// stream is one watch request, as an informer takes it.
type stream struct {
	*dynamicClient
	response *response
	events   chan watch.Event
	done     chan struct{}
}

// openStream watches from version, or if listing from a consistent list sent as events.
func (d *dynamicClient) openStream(version string, listing bool) (*stream, error) {
	if d.scope.byName {
		version = ""
	}
	length := d.scope.client.WatchFor
	if d.renewOften {
		length = min(length, 5*time.Second)
	}
	length = wait.Jitter(length, 1).Truncate(time.Second)
	// With no version, a watch starts wherever the server's cache is. Asking for the latest,
	// or for bookmarks, would make it a streamed list, which the server may not offer.
	request := d.scope.collection().Param("watch", "true").Param("allowWatchBookmarks", strconv.FormatBool(listing || version != "")).
		Param("timeoutSeconds", strconv.Itoa(int(length.Seconds())))
	if listing {
		request.MaxRetries(0).Param("sendInitialEvents", "true").
			Param("resourceVersionMatch", string(metav1.ResourceVersionMatchNotOlderThan))
	} else {
		request.Param("resourceVersion", cmp.Or(version, "0"))
	}
	response, err := d.scope.open(d.ctx, request, partialObject)
	if err != nil {
		return nil, err
	}
	// The server should have closed the watch well before this.
	deadline := time.Now().Add(length + d.scope.client.Timeout/4)
	s := &stream{dynamicClient: d, response: response, events: make(chan watch.Event), done: make(chan struct{})}
	go func() {
		defer close(s.done)
		defer close(s.events)
		defer response.close()
		if !listing || s.relayList() {
			response.endBy(deadline)
			s.follow()
		}
	}()
	return s, nil
}

func (s *stream) ResultChan() <-chan watch.Event { return s.events }

// Stop only waits: an informer calls it when the stream or the client's context has ended.
func (s *stream) Stop() { <-s.done }

// relayList passes on events up to the end of the list, and reports whether that came.
func (s *stream) relayList() bool {
	for behind := time.Duration(0); ; {
		asked := time.Now()
		s.response.endBy(asked.Add(listSlack - behind))
		kind, obj, err := s.next()
		// The informer takes seconds to store a million objects, which is no silence of the server.
		s.response.watchdog.Stop()
		behind = max(0, behind+time.Since(asked)-listPace)
		switch {
		case err != nil && !errors.Is(err, errSilent):
			return false
		case kind == watch.Added:
			s.send(kind, s.reuse(obj))
		case kind == watch.Bookmark && obj.Text("metadata", "annotations", metav1.InitialEventsAnnotationKey) == "true":
			s.send(kind, obj)
			s.markListed()
			return true
		default:
			s.scope.unstreamed = true
			s.scope.client.Log.Warn("using paged lists: the server ignores sendInitialEvents, or streams too slowly", "type", s.scope.typ.String())
			return false
		}
	}
}

// follow passes on changes until the watch ends, and judges how it ended.
func (s *stream) follow() {
	began, scope := time.Now(), s.scope
	if scope.cutShort == 0 {
		s.observer.Watching()
	} else {
		defer time.AfterFunc(probation, s.observer.Watching).Stop()
	}
	err := s.relay()
	scope.cutShort++
	if time.Since(began) >= probation {
		scope.cutShort = 0
	}
	switch closed := errors.Is(err, errClosed); {
	case closed && scope.cutShort == 0:
		return // The informer renews the watch.
	case (closed || isExpired(err)) && scope.cutShort > 2:
		err = errCutShort
	case closed:
		err = ErrRelist
	}
	_ = s.fail("watching", err)
}

// relay passes on changes. A Namespace that cannot be listed has no version that says where its
// watch should start. Such a watch may begin in the past or after a deletion, so its opening and
// its events are only a cue to fetch the object again.
func (s *stream) relay() (err error) {
	if s.scope.byName {
		err = s.fetch()
	}
	for err == nil {
		var kind watch.EventType
		var obj kube.Object
		switch kind, obj, err = s.next(); {
		case err != nil:
		case kind == watch.Bookmark:
			s.send(kind, obj)
		case !s.scope.byName:
			s.change(kind, obj)
		case kind == watch.Deleted || !SameVersion(obj, s.observer.Cached("", s.scope.name)):
			err = s.fetch()
		}
	}
	return err
}

func (s *stream) fetch() error {
	objects, err := s.scope.get(s.ctx)
	if len(objects) > 0 {
		s.change(watch.Modified, objects[0])
	} else if err == nil && s.observer.Cached("", s.scope.name) != nil {
		s.change(watch.Deleted, kube.Nest(s.scope.name, "metadata", "name"))
	}
	return err
}

func (s *stream) change(kind watch.EventType, obj kube.Object) {
	if budget := s.scope.client.Budget; budget != nil {
		held := obj
		if kind == watch.Deleted {
			held = nil
		}
		budget.exchange(s.dynamicClient, s.observer.Cached(obj.Namespace(), obj.Name()), held)
	}
	s.observer.Changed(obj.Namespace(), obj.Name(), func() { s.send(kind, obj) })
}

func (s *stream) send(kind watch.EventType, obj kube.Object) {
	select {
	case s.events <- watch.Event{Type: kind, Object: &unstructured.Unstructured{Object: obj}}:
	case <-s.ctx.Done():
	}
}

// next decodes one event. The server's error events come back as errors.
func (s *stream) next() (watch.EventType, kube.Object, error) {
	var kind watch.EventType
	var obj kube.Object
	in, scope := s.response, s.scope
	trimmed := false
	err := in.members(func(name hashed) (err error) {
		switch name.value {
		case "type":
			var value any
			value, err = in.root(whole)
			text, _ := value.(string)
			kind = watch.EventType(text)
		case "object":
			trimmed = isChange(kind)
			if trimmed {
				obj, err = in.object(scope.fields)
			} else {
				obj, err = in.object(whole)
			}
		default:
			err = in.skip()
		}
		return err
	})
	switch {
	case err != nil && in.silent():
		return "", nil, errSilent
	case err != nil && in.broken != nil:
		return "", nil, errClosed
	case err != nil:
		return "", nil, err
	case kind == watch.Error:
		return "", nil, apierrors.FromObject(&unstructured.Unstructured{Object: obj})
	case kind == watch.Bookmark && obj.ResourceVersion() != "":
		return kind, obj, nil
	case !isChange(kind):
		return "", nil, fmt.Errorf("the server sent an invalid event of type %q", kind)
	case !trimmed:
		obj = scope.fields.Trim(obj)
	}
	obj, err = scope.typed(obj)
	return kind, obj, err
}

func isChange(kind watch.EventType) bool {
	return kind == watch.Added || kind == watch.Modified || kind == watch.Deleted
}
