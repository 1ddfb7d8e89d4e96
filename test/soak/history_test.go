package soak

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubetend/tend/test/soak/checker"
)

// history records every version of the campaign's objects. It watches etcd itself:
// only there do all types share one order, and no event is lost when the API server restarts.
type history struct {
	mu      sync.Mutex
	changes []checker.Change
	world   checker.World
	// err is why the watch ended.
	err error
}

// etcdEvent is an event as etcd's JSON gateway sends it.
type etcdEvent struct {
	Type string
	KV   struct {
		Key, Value []byte
		Revision   int64 `json:"mod_revision,string"`
	}
}

// watchHistory records from now until ctx ends.
func watchHistory(ctx context.Context, etcdURL string) (*history, error) {
	// "0" follows "/", so this range is all keys under /registry/.
	body, err := json.Marshal(map[string]map[string][]byte{
		"create_request": {"key": []byte("/registry/"), "range_end": []byte("/registry0")},
	})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, etcdURL+"/v3/watch", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	h := &history{world: checker.World{}}
	go func() {
		defer func() { _ = response.Body.Close() }()
		err := h.read(json.NewDecoder(response.Body))
		h.mu.Lock()
		defer h.mu.Unlock()
		h.err = fmt.Errorf("the watch on etcd ended (%s): %w", response.Status, err)
	}()
	return h, nil
}

func (h *history) read(stream *json.Decoder) error {
	for {
		var message struct {
			Result struct {
				Canceled bool
				Events   []etcdEvent
			}
		}
		if err := stream.Decode(&message); err != nil {
			return err
		}
		if message.Result.Canceled {
			return context.Canceled
		}
		for _, event := range message.Result.Events {
			if err := h.add(event); err != nil {
				return fmt.Errorf("%s: %w", event.KV.Key, err)
			}
		}
	}
}

func (h *history) add(event etcdEvent) error {
	key, ours := storageKey(string(event.KV.Key))
	if !ours {
		return nil
	}
	change := checker.Change{Key: key, Seen: time.Now()}
	if event.Type != "DELETE" {
		fields, err := decodeStored(event.KV.Value)
		if err != nil {
			return err
		}
		change.New = &checker.Object{Object: fields}
		change.New.SetResourceVersion(strconv.FormatInt(event.KV.Revision, 10))
		change.New.SetManagedFields(nil)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	change.Old = h.world[key]
	h.changes = append(h.changes, change)
	h.world.Set(key, change.New)
	return nil
}

// storageKey reads /registry/[GROUP/]RESOURCE/[NAMESPACE/]NAME, and says whether the object is the campaign's.
func storageKey(path string) (checker.Key, bool) {
	parts := strings.Split(path, "/")[2:]
	if strings.Contains(parts[0], ".") {
		parts = parts[1:]
	}
	switch {
	case len(parts) == 2 && (parts[0] == checker.CRDs || parts[0] == checker.PersistentVolumes):
		return checker.Key{Resource: parts[0], Name: parts[1]}, true
	case len(parts) == 3 && parts[0] == checker.VolumeClaims && parts[1] == checker.Storage:
		return checker.Key{Resource: parts[0], Namespace: parts[1], Name: parts[2]}, true
	case len(parts) == 2 && parts[0] == checker.Namespaces:
		return checker.Key{Resource: parts[0], Name: parts[1]}, strings.HasPrefix(parts[1], workNamespace)
	case len(parts) == 3 && parts[0] == checker.Secrets:
		return checker.Key{Resource: parts[0], Namespace: parts[1], Name: parts[2]}, parts[1] == stateNamespace
	case len(parts) == 3 && kinds[parts[0]] != "":
		return checker.Key{Resource: parts[0], Namespace: parts[1], Name: parts[2]}, strings.HasPrefix(parts[1], workNamespace)
	}
	return checker.Key{}, false
}

// decodeStored reads JSON, or the protobuf in which built-in types are stored.
func decodeStored(value []byte) (map[string]any, error) {
	if bytes.HasPrefix(value, []byte("{")) {
		var fields map[string]any
		err := utiljson.Unmarshal(value, &fields)
		return fields, err
	}
	typed, _, err := scheme.Codecs.UniversalDeserializer().Decode(value, nil, nil)
	if err != nil {
		return nil, err
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
}

// get returns the latest version of an object, or nil. Nobody may change it.
func (h *history) get(key checker.Key) *checker.Object {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.world[key]
}

func (h *history) present() checker.World {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.world)
}

// keys lists the objects of one resource in the workload's namespace, by name.
func (h *history) keys(resource string) []checker.Key {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(h.present())), func(key checker.Key) bool {
		return key.Resource != resource || key.Namespace != workNamespace
	})
	slices.SortFunc(keys, func(a, b checker.Key) int { return strings.Compare(a.Name, b.Name) })
	return keys
}

// since returns the changes after the first n. Nobody may change them.
func (h *history) since(n int) []checker.Change {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.changes[n:]
}

func (h *history) failure() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.err
}
