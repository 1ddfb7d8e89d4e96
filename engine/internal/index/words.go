package index

import (
	"hash/maphash"
	"slices"
	"sort"
	"strings"
)

// A word is the hash of a name that an object may mention, and of the namespace in which that name counts.
// Two that collide make an object seem used, which is the safe side. With 40 bits that is rare.
type word uint64

const wordBytes = 5

var wordSeed = maphash.MakeSeed()

// everywhere is the namespace of the words that count in all namespaces.
const everywhere = ""

func hashOf(text string) uint64 { return maphash.String(wordSeed, text) }

// joined makes a word of two hashes, so that a name is hashed once for however many namespaces.
func joined(namespace, name uint64) word {
	const spread = 0x9e3779b97f4a7c15
	return word((namespace*spread + name) >> (64 - 8*wordBytes))
}

func wordOf(namespace, name string) word { return joined(hashOf(namespace), hashOf(name)) }

// stemOf is the word that stands for each object of a kind whose name is the stem, or goes on from it with a dash or a dot.
func stemOf(kind, namespace, stem string) word { return wordOf(kind+" "+namespace, stem) }

// endingOf is the word that stands for each object of a kind whose name ends so, from a dash or a dot on.
func endingOf(kind, ending string) word { return wordOf("ending "+kind, ending) }

// maxParts bounds the words of a claim.
const maxParts = 12

// words returns each word by which an object may be mentioned.
func (r Reference) words() []word {
	found := []word{wordOf(r.Namespace, r.Name), wordOf(everywhere, r.Name)}
	if series, is := r.series(); is {
		found = append(found, stemOf(claimSeries, r.Namespace, series))
		// An operator may take its StatefulSet away for a while. That has the name of the operator's object somewhere in its own.
		parts := strings.SplitN(series, "-", maxParts)
		for from := 1; from < len(parts); from++ {
			for to := from + 1; to <= len(parts); to++ {
				found = append(found, stemOf(claim, r.Namespace, strings.Join(parts[from:to], "-")))
			}
		}
	}
	if r.Kind != secret && r.Kind != claim {
		return found
	}
	for end, c := range r.Name {
		if c == '-' || c == '.' {
			found = append(found, stemOf(r.Kind, r.Namespace, r.Name[:end]), stemOf(r.Kind, everywhere, r.Name[:end]), endingOf(r.Kind, r.Name[end:]))
		}
	}
	return append(found, stemOf(r.Kind, r.Namespace, r.Name), stemOf(r.Kind, everywhere, r.Name))
}

// wordSet is sorted words, packed. A cache keeps it in place of the object's text.
type wordSet string

func (s wordSet) len() int { return len(s) / wordBytes }

func (s wordSet) at(i int) (w word) {
	for _, b := range []byte(s[i*wordBytes : (i+1)*wordBytes]) {
		w = w<<8 | word(b)
	}
	return w
}

func (s wordSet) has(w word) bool {
	i := sort.Search(s.len(), func(i int) bool { return s.at(i) >= w })
	return i < s.len() && s.at(i) == w
}

func pack(words []word) wordSet {
	slices.Sort(words)
	words = slices.Compact(words)
	packed := make([]byte, 0, len(words)*wordBytes)
	for _, w := range words {
		for shift := 8 * (wordBytes - 1); shift >= 0; shift -= 8 {
			packed = append(packed, byte(w>>shift))
		}
	}
	return wordSet(packed)
}
