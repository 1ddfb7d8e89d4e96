package index

import (
	"encoding/binary"
	"iter"

	"github.com/kubetend/tend/engine/internal/kube"
)

// concordance finds the objects that have a word. It takes under two bytes for each word of each object,
// where buckets would take forty: the text of all ConfigMaps has millions.
type concordance struct {
	// entries only grows, until most of it is outdated. An outdated one has no words.
	entries []entry
	current map[objectName]uint32
	// shelves has the entries with a word that ends in these bits.
	shelves map[uint16]shelf
}

// A shelf is rising ids, each as the varint of its distance from the one before.
type shelf struct {
	steps []byte
	last  uint32
}

func (s shelf) with(id uint32) shelf {
	if cap(s.steps)-len(s.steps) < binary.MaxVarintLen32 {
		// To double it, as append would, wastes too much here.
		s.steps = append(make([]byte, 0, len(s.steps)+len(s.steps)/4+2*binary.MaxVarintLen32), s.steps...)
	}
	return shelf{binary.AppendUvarint(s.steps, uint64(id-s.last)), id}
}

func (s shelf) ids(yield func(uint32) bool) {
	var id uint32
	for rest := s.steps; len(rest) > 0; {
		step, size := binary.Uvarint(rest)
		id, rest = id+uint32(step), rest[size:]
		if !yield(id) {
			return
		}
	}
}

type entry struct {
	name  objectName
	words wordSet
}

func newConcordance(objects Objects) *concordance {
	c := &concordance{current: map[objectName]uint32{}, shelves: map[uint16]shelf{}}
	for obj := range objects.Each {
		c.add(entry{objectName{obj.Namespace(), obj.Name()}, wordsOf(obj)})
	}
	return c
}

func (c *concordance) add(e entry) {
	if e.words == "" {
		return
	}
	id := uint32(len(c.entries))
	c.entries, c.current[e.name] = append(c.entries, e), id
	for i := range e.words.len() {
		ending := uint16(e.words.at(i))
		c.shelves[ending] = c.shelves[ending].with(id)
	}
}

// set notes an object as it now is, which may be nil.
func (c *concordance) set(name objectName, obj kube.Object) {
	words := wordsOf(obj)
	if id, known := c.current[name]; known {
		if c.entries[id].words == words {
			c.entries[id].words = words // The older copy can then be freed.
			return
		}
		c.entries[id] = entry{}
		delete(c.current, name)
	}
	c.add(entry{name, words})
	if all := c.entries; len(all) > 2*len(c.current)+16 {
		c.entries = nil
		clear(c.shelves)
		for _, e := range all {
			c.add(e)
		}
	}
}

// find names each object once.
func (c *concordance) find(words []word) iter.Seq[objectName] {
	return func(yield func(objectName) bool) {
		seen := map[uint32]bool{}
		for _, w := range words {
			for id := range c.shelves[uint16(w)].ids {
				if !c.entries[id].words.has(w) || seen[id] {
					continue
				}
				seen[id] = true
				if !yield(c.entries[id].name) {
					return
				}
			}
		}
	}
}
