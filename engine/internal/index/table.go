package index

import (
	"hash/maphash"
	"iter"

	"github.com/kubetend/tend/engine/internal/kube"
)

// Keyed is a pointer to something that knows the object that it is about.
type Keyed interface {
	comparable
	Key() kube.Key
}

// Table finds entries by their key. It takes 11 to 21 bytes an entry, where a map, which repeats
// each key, takes up to 110. The zero value is ready. It is not safe for concurrent use.
type Table[E Keyed] struct {
	// slots is probed linearly. Its length is a power of two.
	slots []E
	count int
}

const minSlots = 16

var tableSeed = maphash.MakeSeed()

func (t *Table[E]) wrap(slot int) int { return slot & (len(t.slots) - 1) }

func (t *Table[E]) home(key kube.Key) int { return t.wrap(int(maphash.Comparable(tableSeed, key))) }

// find returns the slot that has the key, or else the free one where it belongs.
func (t *Table[E]) find(key kube.Key) (slot int, found bool) {
	if t.slots == nil {
		t.resize(minSlots)
	}
	var free E
	for slot = t.home(key); t.slots[slot] != free; slot = t.wrap(slot + 1) {
		if t.slots[slot].Key() == key {
			return slot, true
		}
	}
	return slot, false
}

// Get returns the key's entry, or nil.
func (t *Table[E]) Get(key kube.Key) E {
	slot, _ := t.find(key)
	return t.slots[slot]
}

// Put adds an entry, in the place of any with its key.
func (t *Table[E]) Put(entry E) {
	slot, found := t.find(entry.Key())
	t.slots[slot] = entry
	if found {
		return
	}
	t.count++
	if t.count > len(t.slots)/4*3 {
		t.resize(2 * len(t.slots))
	}
}

// Delete removes the key's entry, if there is one.
func (t *Table[E]) Delete(key kube.Key) {
	gap, found := t.find(key)
	if !found {
		return
	}
	var free E
	// An entry that had to pass over the gap moves into it, so that no search ends too soon.
	for slot := t.wrap(gap + 1); t.slots[slot] != free; slot = t.wrap(slot + 1) {
		if t.wrap(slot-t.home(t.slots[slot].Key())) >= t.wrap(slot-gap) {
			t.slots[gap], gap = t.slots[slot], slot
		}
	}
	t.slots[gap] = free
	t.count--
	if len(t.slots) > minSlots && t.count < len(t.slots)/8 {
		t.resize(len(t.slots) / 2)
	}
}

// All yields the entries, in no order.
func (t *Table[E]) All() iter.Seq[E] {
	slots := t.slots
	return func(yield func(E) bool) {
		var free E
		for _, entry := range slots {
			if entry != free && !yield(entry) {
				return
			}
		}
	}
}

func (t *Table[E]) resize(slots int) {
	entries := t.All()
	t.slots = make([]E, slots)
	for entry := range entries {
		slot, _ := t.find(entry.Key())
		t.slots[slot] = entry
	}
}
