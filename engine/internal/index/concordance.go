package index

import (
	"slices"

	"github.com/kubetend/tend/engine/internal/kube"
)

// concordance finds the objects that have a word. It takes four bytes for each word of each object,
// where buckets would take ten times as many: the text of all ConfigMaps has millions.
type concordance struct {
	// entries only grows, until most of it is outdated. An outdated one has no words.
	entries []entry
	current map[objectName]uint32
	// shelves has the entries with a word that ends in these bits.
	shelves map[uint16][]uint32
}

type entry struct {
	name  objectName
	words wordSet
}

func newConcordance(objects Objects) *concordance {
	c := &concordance{current: map[objectName]uint32{}, shelves: map[uint16][]uint32{}}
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
		shelf := uint16(e.words.at(i))
		ids := c.shelves[shelf]
		if len(ids) == cap(ids) {
			// To double it, as append would, wastes too much here.
			ids = append(make([]uint32, 0, len(ids)+len(ids)/4+2), ids...)
		}
		c.shelves[shelf] = append(ids, id)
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
func (c *concordance) find(words []word) (names []objectName) {
	var ids []uint32
	for _, w := range words {
		for _, id := range c.shelves[uint16(w)] {
			if c.entries[id].words.has(w) {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		names = append(names, c.entries[id].name)
	}
	return names
}
