package index

import (
	"maps"
	"slices"
	"sync"

	"github.com/kubetend/tend/engine/internal/kube"
)

type objectName struct{ namespace, name string }

// Store holds the objects of one type. It builds each index on first use, and
// is safe for concurrent use.
type Store struct {
	mu      sync.RWMutex
	objects map[objectName]kube.Object
	indexes map[axis]buckets[objectName, struct{}]
}

// buckets is a map of maps that drops the inner ones as they empty.
type buckets[K comparable, V any] map[bucket]map[K]V

func (b buckets[K, V]) put(in bucket, key K, value V) {
	if b[in] == nil {
		b[in] = map[K]V{}
	}
	b[in][key] = value
}

func (b buckets[K, V]) remove(from bucket, key K) {
	delete(b[from], key)
	if len(b[from]) == 0 {
		delete(b, from)
	}
}

// NewStore returns an empty store.
func NewStore() *Store {
	return &Store{objects: map[objectName]kube.Object{}, indexes: map[axis]buckets[objectName, struct{}]{}}
}

// Get returns one object, or nil.
func (s *Store) Get(namespace, name string) kube.Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.objects[objectName{namespace, name}]
}

// Put stores obj and returns the object that it replaces, if any.
func (s *Store) Put(obj kube.Object) kube.Object {
	return s.replace(objectName{obj.Namespace(), obj.Name()}, obj)
}

// Delete removes an object and returns it, if it was there.
func (s *Store) Delete(namespace, name string) kube.Object {
	return s.replace(objectName{namespace, name}, nil)
}

func (s *Store) replace(name objectName, obj kube.Object) kube.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.objects[name]
	if obj == nil {
		delete(s.objects, name)
	} else {
		s.objects[name] = obj
	}
	for along, index := range s.indexes {
		for _, from := range along.bucketsOf(old) {
			index.remove(from, name)
		}
		for _, in := range along.bucketsOf(obj) {
			index.put(in, name, struct{}{})
		}
	}
	return old
}

// Len counts the objects.
func (s *Store) Len() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.objects)
}

// All returns every object, in no order.
func (s *Store) All() []kube.Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.AppendSeq(make([]kube.Object, 0, len(s.objects)), maps.Values(s.objects))
}

// Keys names every object, as being of type t, in no order.
func (s *Store) Keys(t *kube.Type) []kube.Key {
	s.mu.RLock()
	defer s.mu.RUnlock()
	keys := make([]kube.Key, 0, len(s.objects))
	for name := range s.objects {
		keys = append(keys, kube.Key{Type: t, Namespace: name.namespace, Name: name.name})
	}
	return keys
}

// Find returns the objects that match, in no order.
func (s *Store) Find(query Query) []kube.Object {
	if query.Name != "" && (query.Namespace != "" || !query.Type.Namespaced) {
		if obj := s.Get(query.Namespace, query.Name); query.Matches(obj) {
			return []kube.Object{obj}
		}
		return nil
	}
	along, candidates := query.narrowest()
	if along == (axis{}) {
		return slices.DeleteFunc(s.All(), func(obj kube.Object) bool { return !query.Matches(obj) })
	}
	index := s.index(along)
	s.mu.RLock()
	defer s.mu.RUnlock()
	var found []kube.Object
	for i, candidate := range candidates {
		for name := range index[candidate] {
			seen := slices.ContainsFunc(candidates[:i], func(earlier bucket) bool {
				_, in := index[earlier][name]
				return in
			})
			if obj := s.objects[name]; !seen && query.Matches(obj) {
				found = append(found, obj)
			}
		}
	}
	return found
}

func (s *Store) index(along axis) buckets[objectName, struct{}] {
	s.mu.Lock()
	defer s.mu.Unlock()
	index, built := s.indexes[along]
	if !built {
		index = buckets[objectName, struct{}]{}
		for name, obj := range s.objects {
			for _, in := range along.bucketsOf(obj) {
				index.put(in, name, struct{}{})
			}
		}
		s.indexes[along] = index
	}
	return index
}
