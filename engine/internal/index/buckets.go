package index

import "iter"

// sets has a set of keys for each B, and drops the sets as they empty.
type sets[B, K comparable] map[B]members[K]

type buckets[K comparable] = sets[bucket, K]

// members is a set that is not empty. Most have one key, and a map of one takes 350 bytes.
type members[K comparable] struct {
	only K
	// many, if it is set, has all the keys.
	many map[K]struct{}
}

func (b sets[B, K]) put(in B, key K) {
	switch set, found := b[in]; {
	case !found:
		b[in] = members[K]{only: key}
	case set.many != nil:
		set.many[key] = struct{}{}
	case set.only != key:
		b[in] = members[K]{many: map[K]struct{}{set.only: {}, key: {}}}
	}
}

func (b sets[B, K]) remove(from B, key K) {
	set := b[from]
	delete(set.many, key)
	if len(set.many) == 0 && (set.many != nil || set.only == key) {
		delete(b, from)
	}
}

func (b sets[B, K]) keys(in B) iter.Seq[K] {
	return func(yield func(K) bool) {
		set, found := b[in]
		if found && set.many == nil {
			yield(set.only)
		}
		for key := range set.many {
			if !yield(key) {
				return
			}
		}
	}
}
