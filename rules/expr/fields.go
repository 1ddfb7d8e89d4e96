package expr

import (
	"slices"
	"strings"
)

// Fields is the part of an object that something reads. The zero value keeps
// that a value exists and nothing inside it. Lists are transparent: a node
// applies to each element. A nil *Fields reads nothing.
type Fields struct {
	// All keeps everything below this node.
	All bool
	// Children are the map keys to keep.
	Children map[string]*Fields
	// Prefixes keep, whole, every map key that starts with one of them.
	Prefixes []string
	// Summary, at the root, also keeps what it makes of the whole object, under SummaryKey. With All that is not needed.
	Summary Summarizer
}

// Summarizer boils an object down to what some search needs of it.
type Summarizer interface {
	Summarize(whole map[string]any) string
}

// SummaryKey is no field of any object.
const SummaryKey = "@summary"

var everything = &Fields{All: true}

// At returns the node at path, adding it if need be.
func (f *Fields) At(path ...string) *Fields {
	for _, key := range path {
		child := f.Children[key]
		if child == nil {
			if f.Children == nil {
				f.Children = map[string]*Fields{}
			}
			child = &Fields{}
			f.Children[key] = child
		}
		f = child
	}
	return f
}

// Add keeps the whole subtree at path.
func (f *Fields) Add(path ...string) { f.At(path...).All = true }

// Child says what to keep of one map key: nil for nothing. The result is read-only.
func (f *Fields) Child(key string) *Fields {
	if f.All || f.hasPrefixOf(key) {
		return everything
	}
	return f.Children[key]
}

func (f *Fields) hasPrefixOf(key string) bool {
	return slices.ContainsFunc(f.Prefixes, func(p string) bool { return strings.HasPrefix(key, p) })
}

// Merge adds all that other keeps, sharing no memory with it.
func (f *Fields) Merge(other *Fields) {
	if other == nil {
		return
	}
	f.All = f.All || other.All
	if other.Summary != nil {
		f.Summary = other.Summary
	}
	for _, prefix := range other.Prefixes {
		if !f.hasPrefixOf(prefix) {
			f.Prefixes = append(f.Prefixes, prefix)
		}
	}
	for key, child := range other.Children {
		f.At(key).Merge(child)
	}
}

// Covers reports whether an object trimmed to f has all that other reads.
func (f *Fields) Covers(other *Fields) bool {
	switch {
	case other == nil:
		return true
	case f == nil:
		return false
	case f.All || other.All:
		return f.All
	case other.Summary != nil && f.Summary == nil:
		return false
	}
	for _, prefix := range other.Prefixes {
		if !f.hasPrefixOf(prefix) {
			return false
		}
	}
	for key, child := range other.Children {
		if !f.Child(key).Covers(child) {
			return false
		}
	}
	return true
}

// Trim returns what f keeps of obj. Whole subtrees are shared, not copied.
func (f *Fields) Trim(obj map[string]any) map[string]any {
	if f.All {
		return obj
	}
	kept := make(map[string]any, len(f.Children))
	for key, value := range obj {
		if child := f.Child(key); child != nil {
			kept[key] = child.trimValue(value)
		}
	}
	if f.Summary != nil {
		kept[SummaryKey] = obj[SummaryKey]
		if obj[SummaryKey] == nil {
			kept[SummaryKey] = f.Summary.Summarize(obj)
		}
	}
	return kept
}

func (f *Fields) trimValue(value any) any {
	if f.All {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		return f.Trim(value)
	case []any:
		kept := make([]any, len(value))
		for i, element := range value {
			kept[i] = f.trimValue(element)
		}
		return kept
	}
	return value
}
