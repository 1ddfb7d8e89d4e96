package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
)

// census is one rule's standing of all its objects, for keep and haltAbove. It
// is taken whole once, and then only for the objects that change.
type census struct {
	// dirty has a lock of its own, so that a watch never waits for an evaluation.
	dirtyMu sync.Mutex
	dirty   map[kube.Key]struct{}

	mu      sync.Mutex
	counted map[*kube.Type]bool
	members map[kube.Key]*member
	groups  map[groupKey]*group
	// dryTimers stands in for the annotations that a dry rule does not write.
	dryTimers map[kube.Key]time.Time
	// until is the earliest member.until.
	until time.Time
	// pending counts the members whose look-ups have no answer yet, and unread the types.
	matching, due, pending, unread int
	// barred is whether deletes were last seen halted or undecided.
	barred bool
}

// groupBefore is what a group's members have been told so far.
type groupBefore struct {
	held bool
	due  int
}

func newCensus() *census {
	return &census{counted: map[*kube.Type]bool{}, members: map[kube.Key]*member{}, groups: map[groupKey]*group{}}
}

func (c *census) invalidate(key kube.Key) {
	c.dirtyMu.Lock()
	defer c.dirtyMu.Unlock()
	put(&c.dirty, key, struct{}{})
}

// survey brings the rule's census up to date, and asks for a visit to those whose standing changed.
func (p *pass) survey() {
	c := p.rule.census
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.obj == nil {
		delete(c.dryTimers, p.Key)
	} else if progress, known := p.Memory.dry[p.rule.Name]; known && p.rule.dry {
		put(&c.dryTimers, p.Key, progress.Since)
	}
	c.invalidate(p.Key)
	c.dirtyMu.Lock()
	dirty := c.dirty
	c.dirty = nil
	c.dirtyMu.Unlock()

	touched := map[groupKey]groupBefore{}
	p.countNewTypes(touched)
	if !c.until.IsZero() && !p.Now.Before(c.until) {
		c.until = time.Time{}
		for key, m := range c.members {
			if !m.until.IsZero() && !p.Now.Before(m.until) {
				dirty[key] = struct{}{}
			}
			c.until = soonest(p.Now, c.until, m.until)
		}
	}
	for key := range dirty {
		p.recount(key, touched)
	}
	p.out.Others = append(p.out.Others, c.settle(p.rule, touched)...)
}

func (p *pass) countNewTypes(touched map[groupKey]groupBefore) {
	c := p.rule.census
	c.unread = 0
	for _, t := range p.rule.subjects {
		if c.counted[t] {
			continue
		}
		objects, err := p.Census.Find(p.ctx, index.Query{Type: t})
		// A type that cannot be read has nothing deleted, so haltAbove need not wait for it.
		c.unread += count(errors.Is(err, ErrPending))
		if c.counted[t] = err == nil; err != nil && t == p.Key.Type {
			p.surveyErr = err
		}
		for _, obj := range objects {
			c.replace(p.rule, kube.KeyOf(t, obj), p.memberOf(kube.KeyOf(t, obj), obj), touched)
		}
	}
}

func (p *pass) recount(key kube.Key, touched map[groupKey]groupBefore) {
	c := p.rule.census
	if !c.counted[key.Type] {
		return
	}
	found, err := p.Census.Find(p.ctx, index.ByKey(key))
	switch {
	case err != nil:
		c.invalidate(key)
		if key.Type == p.Key.Type {
			p.surveyErr = err
		}
	case len(found) == 0:
		c.replace(p.rule, key, nil, touched)
	default:
		c.replace(p.rule, key, p.memberOf(key, found[0]), touched)
	}
}

func (p *pass) memberOf(key kube.Key, obj kube.Object) *member {
	w := p.other(key, obj, p.Census)
	if key == p.Key {
		// What the object's own standing rests on must wake it.
		w.reader = p.Cache
	}
	m := w.assess()
	if m.ranked && p.rule.Limit.HaltAbove != nil {
		timer, known := p.rule.census.dryTimers[key]
		if progress, _ := p.stored(obj); !known && progress.Condition != "" {
			timer = progress.Since
		}
		var err error
		if m.due, m.until, err = w.due(timer); errors.Is(err, ErrPending) {
			m.ranked, m.err = false, err
		}
	}
	if m.until = soonest(p.Now, m.until); w.evaluation != nil {
		m.until = soonest(p.Now, m.until, w.evaluation.NextChange())
	}
	if key == p.Key {
		p.wakeAt(m.until)
	}
	return m
}

func (r *boundRule) places() int {
	if r.Keep == nil {
		return 0
	}
	return r.Keep.Newest
}

// replace swaps an object's standing. A nil one removes it.
func (c *census) replace(rule *boundRule, key kube.Key, m *member, touched map[groupKey]groupBefore) {
	old := c.members[key]
	if m != nil {
		if c.until.IsZero() || !m.until.IsZero() && m.until.Before(c.until) {
			c.until = m.until
		}
		if old != nil && old.err == nil && m.err == nil {
			// Leaving an unchanged member in place spares ranking its group again.
			if old.until = m.until; *old == *m {
				return
			}
		}
	}
	if old != nil {
		delete(c.members, key)
		c.matching -= count(old.matches)
		c.pending -= count(errors.Is(old.err, ErrPending))
		if old.ranked || old.err != nil {
			c.touch(rule, old.group, touched).remove(old)
		}
	}
	if m != nil && (m.matches || m.err != nil) {
		c.members[key] = m
		c.matching += count(m.matches)
		c.pending += count(errors.Is(m.err, ErrPending))
		if m.ranked || m.err != nil {
			c.touch(rule, m.group, touched).add(m)
		}
	}
}

func (c *census) touch(rule *boundRule, key groupKey, touched map[groupKey]groupBefore) *group {
	g := c.groups[key]
	if g == nil {
		g = &group{places: rule.places()}
		c.groups[key] = g
	}
	if _, known := touched[key]; !known {
		touched[key] = groupBefore{g.held(), g.surplusDue}
	}
	return g
}

func keysOf(members []*member) []kube.Key {
	keys := make([]kube.Key, len(members))
	for i, m := range members {
		keys[i] = m.key
	}
	return keys
}

// settle finishes the touched groups and returns the objects that must hear of it.
func (c *census) settle(rule *boundRule, touched map[groupKey]groupBefore) (wake []kube.Key) {
	wakeAll := func(concerned func(*member) bool) {
		for key, m := range c.members {
			if concerned(m) {
				wake = append(wake, key)
			}
		}
	}
	for key, before := range touched {
		g := c.groups[key]
		c.due += g.surplusDue - before.due
		wake, g.moved = slices.AppendSeq(wake, maps.Keys(g.moved)), nil
		if rule.Keep != nil && g.held() != before.held {
			wakeAll(func(m *member) bool {
				return m.group == key || key.per == "" && m.group.of == key.of && m.group.namespace == key.namespace
			})
		}
		if len(g.members)+len(g.failing) == 0 {
			delete(c.groups, key)
		}
	}
	if barred := c.bar(rule) != nil; barred != c.barred {
		c.barred = barred
		wakeAll(func(m *member) bool { return m.due })
	}
	slices.SortFunc(wake, kube.Key.Compare)
	return slices.Compact(wake)
}

// bar says why haltAbove allows no delete, if it does not.
func (c *census) bar(rule *boundRule) error {
	switch limit := rule.Limit.HaltAbove; {
	case limit == nil:
		return nil
	case c.pending+c.unread > 0:
		return fmt.Errorf("counting for haltAbove: %w", ErrPending)
	case limit.Exceeded(c.due, c.matching):
		return generalError{fmt.Errorf("halted: more than %s of the matching objects are due for deletion at once (limit.haltAbove)", limit)}
	}
	return nil
}

func (c *census) haltReason(rule *boundRule) (reason string, counting bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.bar(rule); !failed(err) {
		return "", err != nil || rule.Limit.HaltAbove != nil && len(c.counted) == 0
	}
	return fmt.Sprintf("%d of %d matching objects are due for deletion, and limit.haltAbove is %s", c.due, c.matching, rule.Limit.HaltAbove), false
}

func (p *pass) checkHalt() error {
	c := p.rule.census
	if c == nil || p.cleaning {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := cmp.Or(p.surveyErr, c.bar(p.rule)); err != nil || p.rule.Limit.HaltAbove == nil || p.rule.dry {
		return err
	}
	// If objects went in the visit whose write made them due, none would ever be counted.
	if m := c.members[p.Key]; len(p.writes) > 0 && (m == nil || !m.due) {
		p.wakeAt(p.Now.Add(time.Second))
		return heldError("until limit.haltAbove has counted it")
	}
	return nil
}

// surplus reports whether the object is outside the newest of its group.
func (p *pass) surplus() (bool, error) {
	c := p.rule.census
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.members[p.Key]
	switch {
	case p.surveyErr != nil:
		return false, p.surveyErr
	case m != nil && m.err != nil:
		return false, m.err
	case m == nil || !m.ranked:
		// The cache has another version of the object, whose own visit is still to come.
		return false, ErrPending
	}
	g := c.groups[m.group]
	if err := cmp.Or(g.hold(), c.groups[groupKey{m.key.Type, m.key.Namespace, ""}].hold()); err != nil {
		return false, generalError{err}
	}
	if place := g.position(m); place < g.places {
		p.trace("keep: spared as number %d of the newest %d", place+1, p.rule.Keep.Newest)
		return false, nil
	}
	p.trace("keep: not among the newest %d of %d", p.rule.Keep.Newest, len(g.members))
	return true, nil
}

// keepers returns the members kept in place of this one.
func (c *census) keepers(key kube.Key) []kube.Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.members[key]; m != nil && m.ranked {
		return keysOf(c.groups[m.group].kept())
	}
	return nil
}
