// Package view shows one object as one rule sees it: its match, look-ups, window and saved values.
// A view reads and evaluates. It has no way to write.
package view

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
)

// Write is an object before and after a change. Either may be nil.
type Write struct {
	Key           kube.Key
	Before, After kube.Object
}

// Overlay is what one reconcile has changed so far, which its views show in place of what the readers know.
type Overlay struct {
	// Item is the object being reconciled, after the Writes.
	kube.Item
	Writes []Write
}

// Journal takes what a view has to say.
type Journal interface {
	WakeAt(time.Time)
	Trace(format string, args ...any)
	Warn(message string)
}

// Readers are where views get other objects.
type Readers struct {
	// Cache answers ordinary look-ups. Live confirms removals and answers a
	// cleanup's look-ups; nil says that Cache is never behind.
	Cache, Live index.Reader
	// Unwatched reads other objects for keep and haltAbove. It is Cache, less any note of what this key depends on.
	Unwatched index.Reader
	// Admit, if set, is asked before each live read and each change. With false it puts the reconcile off.
	Admit func(rule string) bool
	// Costly, if set, is told again and again while a rule's expressions take long.
	Costly func(rule string)
	// Spent is that of expr.Inputs.
	Spent func(time.Duration)
	// Doubts is set only by a scan, which removes nothing.
	Doubts Doubts
}

// Doubts takes what would keep a rule from calling the object unused, so that the rule goes on to its other tests.
type Doubts interface {
	// Unread is a type that could not be searched.
	Unread(rule string, t *kube.Type)
	// Reader is a workload that may read the object through the API, or a binding that allows it.
	Reader(rule string, reader kube.Key)
}

// Source makes the views of one rule in one reconcile.
type Source struct {
	*Readers
	Context context.Context
	Program *bind.Program
	Rule    *bind.Rule
	Now     time.Time
	Overlay *Overlay
	Journal Journal
	Explain bool
	Family  Family

	// latest is the last view of the reconciled object. It is handed out again unless stale.
	latest     *View
	stale      bool
	readOthers bool
	// first is room for the first view. Most rules need no other, and so allocate none.
	first View
}

// Mode is what a view is for. The zero value is for a rule's ordinary actions.
type Mode struct {
	// Cleanup views also show the saved values of actions that are gone. Live ones read other objects from the API server.
	Cleanup, Live bool
	// DeletesAt is set for the steps of a notice, and Pruned too for those of a prune's.
	DeletesAt time.Time
	Pruned    *[]string
}

// View returns the view of the reconciled object after all writes so far.
func (s *Source) View(mode Mode) *View {
	if v := s.latest; v == nil || s.stale || v.seen != len(s.Overlay.Writes) || v.Mode != mode {
		s.latest, s.stale = &s.first, false
		if v != nil {
			s.latest = new(View)
		}
		*s.latest = *s.Aside(s.Rule, s.Overlay.Item)
		s.latest.Mode, s.latest.aside, s.latest.earlier = mode, false, v
	}
	return s.latest
}

// Refresh makes the next view see what has changed without a write.
func (s *Source) Refresh() { s.stale = true }

// Aside returns any rule's view of any object, after all writes so far. It leaves no trace.
func (s *Source) Aside(rule *bind.Rule, item kube.Item) *View {
	return &View{Item: item, Rule: rule, Now: s.Now, source: s, reader: s.Cache, seen: len(s.Overlay.Writes), aside: true}
}

// Cached returns a rule's view of an object as the cache has it, or nil if it has none. Only
// what the reconciled object's own view reads will wake that.
func (s *Source) Cached(rule *bind.Rule, key kube.Key) (*View, error) {
	found, err := s.Unwatched.Find(s.Context, index.ByKey(key))
	if err = cmp.Or(err, s.Context.Err()); err != nil || len(found) == 0 {
		return nil, err
	}
	v := s.Aside(rule, kube.Item{Key: key, Object: found[0]})
	v.seen = 0
	if key != s.Overlay.Key {
		v.reader = s.Unwatched
	}
	return v, nil
}

// ReadOthers reports whether a decision has drawn on another object.
func (s *Source) ReadOthers() bool { return s.readOthers }

// Conclude tells the journal when the results of the views may change, and their warnings.
func (s *Source) Conclude() { s.conclude(s.latest) }

func (s *Source) conclude(v *View) {
	if v == nil {
		return
	}
	s.conclude(v.earlier)
	v.Conclude()
}

// findLive asks the API server. It has the object reconciled again if the caches say otherwise.
func (s *Source) findLive(query index.Query, cached []kube.Object) ([]kube.Object, error) {
	if s.Admit != nil && !s.Admit(s.Rule.Name) {
		return nil, change.ErrPending
	}
	found, err := s.Live.Find(s.Context, query)
	switch {
	case err != nil:
		s.Journal.WakeAt(s.Now.Add(5 * time.Second))
	case !maps.Equal(versions(found), versions(cached)):
		// One of the two is behind. If it is the live reading, no watch event is left to wake us.
		s.Journal.WakeAt(s.Now.Add(time.Second))
	}
	return found, err
}

// Unchanged reports whether the API server still has the reconciled object at the Overlay's version.
func (s *Source) Unchanged() (bool, error) {
	obj := s.Overlay.Object
	found, err := s.findLive(index.ByKey(s.Overlay.Key), []kube.Object{obj})
	if err != nil {
		return false, change.General(err)
	}
	return len(found) > 0 && found[0].ResourceVersion() == obj.ResourceVersion(), nil
}

func versions(objects []kube.Object) map[string]string {
	byUID := make(map[string]string, len(objects))
	for _, obj := range objects {
		byUID[obj.UID()] = obj.ResourceVersion()
	}
	return byUID
}

// over puts the first so many writes in place of what a reader knew of those objects, and undoes the others.
func (o *Overlay) over(query index.Query, found []kube.Object, seen int) []kube.Object {
	if len(o.Writes) == 0 {
		return found
	}
	written := map[kube.Key]kube.Object{}
	for i := range o.Writes {
		write := &o.Writes[i]
		if write.Key.Type != query.Type || query.Name != "" && write.Key.Name != query.Name || query.Namespace != "" && write.Key.Namespace != query.Namespace {
			continue
		}
		if _, known := written[write.Key]; i < seen {
			written[write.Key] = write.After
		} else if !known {
			written[write.Key] = write.Before
		}
	}
	found = slices.DeleteFunc(found, func(obj kube.Object) bool {
		_, replaced := written[kube.KeyOf(query.Type, obj)]
		return replaced
	})
	for _, obj := range written {
		if query.Matches(obj) {
			found = append(found, obj)
		}
	}
	return found
}
