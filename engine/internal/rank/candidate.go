package rank

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubetend/tend/engine/internal/kube"
)

// Candidate is one object as one rule sees it. With only a Key, it is gone or does not match.
type Candidate struct {
	Key kube.Key
	// Matches is passing match. Ranked is passing when as well, with a place in a group.
	Matches, Ranked bool
	// Per tells the groups of one type and namespace apart. It is empty if the group is unknown.
	Per  string
	Rank Value
	// Err holds the group or, if that is unknown, all groups of the namespace.
	Err error
	// Pending is set if Err is only a look-up that has no answer yet, or while a Provisional hold may have ended.
	Pending bool
	// Reach has the UIDs of all that the rule could remove on its account: the object itself, its targets and its children.
	// Due has those that it would remove now, were the object not kept, and Soon those that fall due in the next limit.within.
	Reach, Due, Soon []string
	// Undecided is set if more may be due but for a closed window, or a look-up that cannot be read.
	Undecided bool
	// Provisional is set if something holds a removal that may hold others too, and whose end invalidates none of them.
	Provisional bool
	// Until is when all this may change with time alone.
	Until time.Time
}

// matters reports whether the ranking has to keep the candidate.
func (c *Candidate) matters() bool {
	return c.Matches || c.Err != nil || c.Undecided || c.Provisional || len(c.Reach) > 0
}

// freedFrom reports whether a provisional hold on an earlier standing, which may be nil, has let something go.
func (c *Candidate) freedFrom(old *Candidate) bool {
	return old != nil && old.Provisional && !sets.New(slices.Concat(old.Due, old.Soon)...).HasAll(slices.Concat(c.Due, c.Soon)...)
}

type groupKey struct {
	of             *kube.Type
	namespace, per string
}

func (c *Candidate) group() groupKey { return groupKey{c.Key.Type, c.Key.Namespace, c.Per} }

// Outranks reports whether c is in the same group as other, and newer.
func (c *Candidate) Outranks(other *Candidate) bool {
	return c.Ranked && c.group() == other.group() && newestFirst(c, other) < 0
}

// Value is what keep.by gives.
type Value struct {
	kind   kind
	whole  int64
	number float64
	text   string
}

type kind int

const (
	timeKind kind = iota
	numberKind
	textKind
	kinds
)

// ValueOf takes a time, a number or a string.
func ValueOf(value any) (Value, error) {
	switch value := value.(type) {
	case time.Time:
		return Value{kind: timeKind, number: float64(value.Unix()), whole: int64(value.Nanosecond())}, nil
	case time.Duration:
		return ValueOf(int64(value))
	case int64:
		return Value{kind: numberKind, number: float64(value), whole: value}, nil
	case float64:
		return Value{kind: numberKind, number: value, whole: int64(value)}, nil
	case string:
		if parsed, err := time.Parse(time.RFC3339, value); err == nil {
			return ValueOf(parsed)
		}
		return Value{kind: textKind, text: value}, nil
	}
	return Value{}, errors.New("keep.by must be a time, a number or a string")
}

func newestFirst(a, b *Candidate) int {
	return cmp.Or(cmp.Compare(b.Rank.number, a.Rank.number), cmp.Compare(b.Rank.whole, a.Rank.whole),
		cmp.Compare(b.Rank.text, a.Rank.text), cmp.Compare(b.Key.Name, a.Key.Name))
}

var digits = regexp.MustCompile(`[0-9]+`)

// numbersAscend reports whether two strings differ only in their numbers, like v9 and v10, and those of a are less.
func numbersAscend(a, b string) bool {
	if a == "" || digits.ReplaceAllString(a, "0") != digits.ReplaceAllString(b, "0") {
		return false
	}
	return slices.CompareFunc(digits.FindAllString(a, -1), digits.FindAllString(b, -1), func(x, y string) int {
		x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	}) < 0
}

func keysOf(candidates []*Candidate) []kube.Key {
	keys := make([]kube.Key, len(candidates))
	for i, candidate := range candidates {
		keys[i] = candidate.Key
	}
	return keys
}
