package index

import (
	"slices"
	"sync"

	"github.com/kubetend/tend/engine/internal/kube"
)

// Objects is where a View finds the objects of one type.
type Objects interface {
	// Get returns one object, or nil.
	Get(namespace, name string) kube.Object
	// Each yields every object.
	Each(yield func(kube.Object) bool)
	Len() int
}

// View searches objects that are held elsewhere, and that change only through Change
// and Replace. It builds each index on first use, and is safe for concurrent use.
type View struct {
	mu      sync.RWMutex
	objects Objects
	count   int
	indexes map[axis]buckets[objectName]
	// words is nil until a query has Mentions.
	words *concordance
}

// NewView returns a view of objects, which is empty so far.
func NewView(objects Objects) *View {
	return &View{objects: objects, indexes: map[axis]buckets[objectName]{}}
}

// Get returns one object, or nil.
func (v *View) Get(namespace, name string) kube.Object {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.objects.Get(namespace, name)
}

// Replace keeps readers out while apply changes any objects.
func (v *View) Replace(apply func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	apply()
	for along, index := range v.indexes {
		v.fill(index, along)
	}
	v.count, v.words = v.objects.Len(), nil
}

// Change keeps readers out while apply changes one object, and returns it as it was and is.
func (v *View) Change(namespace, name string, apply func()) (old, current kube.Object) {
	v.mu.Lock()
	defer v.mu.Unlock()
	old = v.objects.Get(namespace, name)
	apply()
	current = v.objects.Get(namespace, name)
	if old == nil && current != nil {
		v.count++
	} else if old != nil && current == nil {
		v.count--
	}
	for along, index := range v.indexes {
		for _, from := range along.bucketsOf(old) {
			index.remove(from, objectName{namespace, name})
		}
		for _, in := range along.bucketsOf(current) {
			index.put(in, objectName{namespace, name})
		}
	}
	if v.words != nil {
		v.words.set(objectName{namespace, name}, current)
	}
	return old, current
}

// Len counts the objects.
func (v *View) Len() int {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.count
}

// All returns every object, in no order.
func (v *View) All() []kube.Object {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return slices.AppendSeq(make([]kube.Object, 0, v.count), v.objects.Each)
}

// Any reports whether some object passes a test, which must not use the view.
func (v *View) Any(test func(kube.Object) bool) bool {
	v.mu.RLock()
	defer v.mu.RUnlock()
	for obj := range v.objects.Each {
		if test(obj) {
			return true
		}
	}
	return false
}

// Keys names every object, as being of type t, in no order.
func (v *View) Keys(t *kube.Type) []kube.Key {
	v.mu.RLock()
	defer v.mu.RUnlock()
	keys := make([]kube.Key, 0, v.count)
	for obj := range v.objects.Each {
		keys = append(keys, kube.KeyOf(t, obj))
	}
	return keys
}

// Find returns the objects that match, in no order.
func (v *View) Find(query Query) []kube.Object {
	if query.Changes != nil {
		return nil
	}
	if query.Name != "" && (query.Namespace != "" || !query.Type.Namespaced) {
		if obj := v.Get(query.Namespace, query.Name); query.Matches(obj) {
			return []kube.Object{obj}
		}
		return nil
	}
	if query.Mentions {
		return v.mentioning(query)
	}
	along, candidates := query.narrowest()
	if along == (axis{}) {
		return slices.DeleteFunc(v.All(), func(obj kube.Object) bool { return !query.Matches(obj) })
	}
	index := v.index(along)
	v.mu.RLock()
	defer v.mu.RUnlock()
	var found []kube.Object
	seen := map[objectName]bool{}
	for _, candidate := range candidates {
		for name := range index.keys(candidate) {
			if obj := v.objects.Get(name.namespace, name.name); !seen[name] && query.Matches(obj) {
				found = append(found, obj)
				if len(found) == query.Enough {
					return found
				}
			}
			if len(candidates) > 1 {
				seen[name] = true
			}
		}
	}
	return found
}

func (v *View) mentioning(query Query) (found []kube.Object) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.count == 0 {
		return nil
	}
	if v.words == nil {
		v.words = newConcordance(v.objects)
	}
	for name := range v.words.find(query.Uses.words()) {
		if query.Namespace == "" || query.Namespace == name.namespace {
			found = append(found, v.objects.Get(name.namespace, name.name))
			if len(found) == query.Enough {
				break
			}
		}
	}
	return found
}

func (v *View) index(along axis) buckets[objectName] {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.indexes[along] == nil {
		v.indexes[along] = buckets[objectName]{}
		v.fill(v.indexes[along], along)
	}
	return v.indexes[along]
}

func (v *View) fill(index buckets[objectName], along axis) {
	clear(index)
	for obj := range v.objects.Each {
		for _, in := range along.bucketsOf(obj) {
			index.put(in, objectName{obj.Namespace(), obj.Name()})
		}
	}
}
