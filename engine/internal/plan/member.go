package plan

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// member is one object's standing under keep and haltAbove.
type member struct {
	key kube.Key
	// matches is passing match; ranked is passing when as well, with a place in a group.
	matches, ranked bool
	group           groupKey
	rank            rank
	// err holds the group or, if the group is unknown, all groups of the namespace.
	err error
	// due is whether the rule would delete it now, were it not kept.
	due bool
	// until is when all this may change with time alone.
	until time.Time
}

type groupKey struct {
	of        *kube.Type
	namespace string
	// per is empty in the group of those whose own group is unknown.
	per string
}

// rank is the value of keep.by.
type rank struct {
	kind   rankKind
	whole  int64
	number float64
	text   string
}

type rankKind int

const (
	rankTime rankKind = iota
	rankNumber
	rankText
	rankKinds
)

func newestFirst(a, b *member) int {
	return cmp.Or(cmp.Compare(b.rank.number, a.rank.number), cmp.Compare(b.rank.whole, a.rank.whole),
		cmp.Compare(b.rank.text, a.rank.text), cmp.Compare(b.key.Name, a.key.Name))
}

func rankOf(value any) (rank, error) {
	switch value := value.(type) {
	case time.Time:
		return rank{kind: rankTime, number: float64(value.Unix()), whole: int64(value.Nanosecond())}, nil
	case time.Duration:
		return rankOf(int64(value))
	case int64:
		return rank{kind: rankNumber, number: float64(value), whole: value}, nil
	case float64:
		return rank{kind: rankNumber, number: value, whole: int64(value)}, nil
	case string:
		if parsed, err := time.Parse(time.RFC3339, value); err == nil {
			return rankOf(parsed)
		}
		return rank{kind: rankText, text: value}, nil
	}
	return rank{}, errors.New("keep.by must be a time, a number or a string")
}

// assess works out the standing of the view's object, but for due.
func (w *view) assess() *member {
	m := &member{key: w.key, group: groupKey{w.key.Type, w.key.Namespace, "all"}}
	keep := w.pass.rule.Keep
	// An object being deleted holds no place under keep, but a forced delete of it counts for haltAbove.
	if w.obj.Deleting() && (keep != nil || len(forcedDeletes(w.pass.rule.actions, w.obj)) == 0) {
		return m
	}
	if m.matches, m.err = w.matches(); m.matches {
		m.ranked, m.err = w.selects()
	}
	if keep == nil || !m.ranked && m.err == nil {
		return m
	}
	if keep.Per != nil {
		per, err := w.eval().Value(keep.Per)
		if m.group.per = digest(per); err != nil {
			m.group.per, m.err = "", cmp.Or(m.err, err)
		}
	}
	var by any = w.obj.Time("metadata", "creationTimestamp")
	if keep.By != nil && m.err == nil {
		by, m.err = w.eval().Value(keep.By)
	}
	if m.err == nil {
		m.rank, m.err = rankOf(by)
	}
	m.ranked = m.err == nil
	return m
}

// due reports whether the rule would now delete the view's object, which it
// selects, and when that may change. timer is when its `for` began.
func (w *view) due(timer time.Time) (due bool, until time.Time, err error) {
	rule, now := w.pass.rule, w.pass.Now
	if rule.For > 0 && (timer.IsZero() || now.Before(timer.Add(rule.For))) {
		return false, timer.Add(rule.For), nil
	}
	if rule.Window != nil {
		var open bool
		if open, until = rule.Window.At(now); !open {
			return false, until, nil
		}
	}
	for _, action := range rule.actions {
		if deletion := deletionOf(action); deletion == nil || w.obj.Deleting() && !forces(deletion, w.obj) {
			continue
		}
		applies, failure := w.holds("", action.When)
		if verb, ok := action.Verb.(*rules.DeleteExpired); ok && applies {
			var expiry time.Time
			if expiry, applies, failure = w.expiry(verb); applies && now.Before(expiry) {
				applies, until = false, soonest(now, until, expiry)
			}
		}
		due, err = due || applies && failure == nil, cmp.Or(err, failure)
	}
	return due, until, err
}

// soonest returns the earliest of the times after now, or the zero time.
func soonest(now time.Time, times ...time.Time) (first time.Time) {
	for _, t := range times {
		if t.After(now) && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

func (m *member) holdsGroup() error {
	return fmt.Errorf("keep spares the whole group of %s: %w", m.key, m.err)
}
