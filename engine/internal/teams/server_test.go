package teams

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubetend/tend/engine/internal/kube"
)

// server stands in for an API server, without a socket, so that a test can have a virtual clock.
// As on a real one, a watch outlives the permission that opened it.
type server struct {
	mu      sync.Mutex
	objects map[address]kube.Object
	// events has the one of resourceVersion N at N-1. news is closed at the next.
	events []event
	news   chan struct{}
	// denied has "NAMESPACE/RESOURCE" for what a team's account may not use.
	denied map[string]bool
	// requests counts lists and refusals.
	requests map[string]int
}

// address is of one object or, with empty parts, of many.
type address struct{ resource, namespace, name string }

func (a address) String() string {
	return strings.TrimSuffix(a.namespace+"/"+a.resource+"/"+a.name, "/")
}

func (a address) covers(one address) bool {
	return a.resource == one.resource && cmp.Or(a.namespace, one.namespace) == one.namespace && cmp.Or(a.name, one.name) == one.name
}

type event struct {
	at     address
	Type   string      `json:"type"`
	Object kube.Object `json:"object"`
}

var kinds = map[string]string{"configmaps": "ConfigMap", "secrets": "Secret", "services": "Service", "events": "Event", "namespaces": "Namespace", "serviceaccounts": "ServiceAccount"}

func (s *server) put(at address, obj kube.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store(at, obj)
}

// store removes the object if obj is nil.
func (s *server) store(at address, obj kube.Object) kube.Object {
	version, old := strconv.Itoa(len(s.events)+1), s.objects[at]
	change := event{at: at, Type: "MODIFIED", Object: obj}
	metadata := map[string]any{"name": at.name, "namespace": at.namespace, "resourceVersion": version}
	switch {
	case obj == nil:
		change.Type, change.Object = "DELETED", old
	case old == nil:
		change.Type, metadata["uid"], metadata["creationTimestamp"] = "ADDED", "uid-"+version, kube.Timestamp(time.Now())
	}
	change.Object = change.Object.Merged(kube.Object{"metadata": metadata})
	if kind := kinds[at.resource]; kind != "" {
		change.Object["apiVersion"], change.Object["kind"] = "v1", kind
	}
	s.objects[at], s.events = change.Object, append(s.events, change)
	if obj == nil {
		delete(s.objects, at)
	}
	close(s.news)
	s.news = make(chan struct{})
	return change.Object
}

func (s *server) get(at address) kube.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects[at]
}

func (s *server) names(resource, namespace string) (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for at := range s.objects {
		if (address{resource, namespace, ""}).covers(at) {
			names = append(names, at.name)
		}
	}
	slices.Sort(names)
	return names
}

// deny concerns the namespace shop.
func (s *server) deny(resource string, denied bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.denied["shop/"+resource] = denied
}

func (s *server) asked(request string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[request]
}

func (s *server) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Request: request}
	answer, refusal := s.answer(request)
	if refusal != nil {
		refusal.ErrStatus.APIVersion, refusal.ErrStatus.Kind = "v1", "Status"
		answer, response.StatusCode = refusal.ErrStatus, int(refusal.ErrStatus.Code)
	}
	if stream, is := answer.(*watch); is {
		response.Body = io.NopCloser(stream)
		return response, nil
	}
	text, err := json.Marshal(answer)
	response.Body = io.NopCloser(bytes.NewReader(text))
	return response, err
}

func discoveryAt(path string) any {
	switch path {
	case "/version":
		return map[string]string{"gitVersion": "v1.34.0"}
	case "/api":
		return metav1.APIVersions{Versions: []string{"v1"}}
	case "/api/v1":
		list := metav1.APIResourceList{GroupVersion: "v1"}
		for resource, kind := range kinds {
			list.APIResources = append(list.APIResources, metav1.APIResource{Name: resource, Kind: kind, Namespaced: kind != "Namespace", Verbs: []string{"list", "watch", "delete"}})
		}
		return list
	case "/apis", "/openapi/v3":
		return struct{}{}
	}
	return nil
}

func addressOf(request *http.Request) (at address, watches bool) {
	path := strings.Split(request.URL.Path, "/")[3:]
	if strings.HasPrefix(request.URL.Path, "/apis/") {
		path = path[1:]
	}
	watches = request.URL.Query().Has("watch")
	if path[0] == "watch" {
		path = path[1:]
	}
	if len(path) > 2 && path[0] == "namespaces" {
		at.namespace, path = path[1], path[2:]
	}
	at.resource, at.name = path[0], strings.TrimPrefix(request.URL.Query().Get("fieldSelector"), "metadata.name=")
	if len(path) > 1 {
		at.name = path[1]
	}
	return at, watches
}

func bodyOf(request *http.Request) (body kube.Object) {
	text, _ := io.ReadAll(request.Body)
	switch request.Header.Get("Content-Type") {
	case runtime.ContentTypeProtobuf:
		typed, _, _ := scheme.Codecs.UniversalDeserializer().Decode(text, nil, nil)
		text, _ = json.Marshal(typed)
	case "application/json-patch+json": // Only a RuleSet's status is written so.
		var operations []struct{ Value json.RawMessage }
		_ = json.Unmarshal(text, &operations)
		text = fmt.Appendf(nil, `{"status": %s}`, operations[1].Value)
	}
	_ = utiljson.Unmarshal(text, (*map[string]any)(&body))
	return body
}

func (s *server) answer(request *http.Request) (any, *apierrors.StatusError) {
	if found := discoveryAt(request.URL.Path); found != nil {
		return found, nil
	}
	at, watches := addressOf(request)
	query, of, old := request.URL.Query(), schema.GroupResource{Resource: at.resource}, s.objects[at]
	switch {
	case at.resource == "selfsubjectaccessreviews":
		asked := kube.Object(bodyOf(request).Map("spec", "resourceAttributes"))
		return kube.Nest(!s.denied[asked.Text("namespace")+"/"+asked.Text("resource")], "status", "allowed"), nil
	case request.Header.Get("Impersonate-User") != "" && s.denied[at.namespace+"/"+at.resource]:
		s.requests["refused "+at.String()]++
		return nil, apierrors.NewForbidden(of, at.name, io.EOF)
	case query.Has("sendInitialEvents"):
		return nil, apierrors.NewBadRequest("lists are not streamed")
	case watches:
		seen, _ := strconv.Atoi(query.Get("resourceVersion"))
		seconds, _ := strconv.Atoi(query.Get("timeoutSeconds"))
		return &watch{server: s, of: at, seen: seen, cancelled: request.Context().Done(), end: time.After(time.Duration(seconds) * time.Second)}, nil
	case request.Method == http.MethodPost:
		obj := bodyOf(request)
		at.name = cmp.Or(obj.Name(), strconv.Itoa(len(s.events)))
		return s.store(at, obj), nil
	case at.name == "" || query.Has("fieldSelector"):
		s.requests["list "+at.String()]++
		return s.list(at, query.Get("labelSelector")), nil
	case old == nil:
		return nil, apierrors.NewNotFound(of, at.name)
	case request.Method == http.MethodDelete:
		return s.store(at, nil), nil
	case request.Method == http.MethodPut:
		obj := bodyOf(request)
		if obj.ResourceVersion() != old.ResourceVersion() {
			return nil, apierrors.NewConflict(of, at.name, io.EOF)
		}
		return s.store(at, obj.Merged(kube.Nest(old.UID(), "metadata", "uid"))), nil
	case request.Method == http.MethodPatch:
		next := maps.Clone(old)
		if request.Header.Get("Content-Type") == "application/json-patch+json" {
			delete(next, "status")
		}
		return s.store(at, next.Merged(bodyOf(request))), nil
	}
	return old, nil
}

func (s *server) list(of address, labelSelector string) kube.Object {
	selector, _ := labels.Parse(labelSelector)
	items := []any{}
	for at, obj := range s.objects {
		if of.covers(at) && selector.Matches(obj.Labels()) {
			items = append(items, obj)
		}
	}
	return kube.Object{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList", "items": items, "metadata": map[string]any{"resourceVersion": strconv.Itoa(len(s.events))}}
}

// watch is the body of one.
type watch struct {
	server    *server
	of        address
	seen      int
	cancelled <-chan struct{}
	end       <-chan time.Time
	unread    bytes.Buffer
}

func (w *watch) Read(into []byte) (int, error) {
	for w.unread.Len() == 0 {
		news := w.catchUp()
		if w.unread.Len() > 0 {
			break
		}
		select {
		case <-news:
		case <-w.cancelled:
			return 0, io.EOF
		case <-w.end:
			return 0, io.EOF
		}
	}
	return w.unread.Read(into)
}

func (w *watch) catchUp() (news <-chan struct{}) {
	w.server.mu.Lock()
	defer w.server.mu.Unlock()
	for _, change := range w.server.events[w.seen:] {
		if w.of.covers(change.at) {
			_ = json.NewEncoder(&w.unread).Encode(change)
		}
	}
	w.seen = len(w.server.events)
	return w.server.news
}
