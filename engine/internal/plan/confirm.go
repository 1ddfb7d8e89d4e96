package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

var errUnconfirmed error = heldError("the API server does not confirm what the cache shows")

// confirmation is one entry's decision, made again on what the API server holds.
type confirmation struct {
	made bool
	err  error
	// keepers are the UIDs of the newer objects that make this one surplus.
	keepers []string
	// targets has the resourceVersion of each item that the entry still applies to.
	targets map[kube.Key]string
}

// confirm checks a delete that rests on other objects, whose caches may be behind.
// What is deleted needs no check: the delete carries its resourceVersion.
func (e entry) confirm() ([]string, error) {
	if e.Live == nil || !e.restsOnOthers() {
		return nil, nil
	}
	c := e.confirmation
	if c == nil {
		c = &confirmation{}
	}
	if !c.made {
		c.made = true
		if !e.cleaning { // A cleanup has decided on the API server's answers already.
			c.err = e.decideAgain(c)
		}
		if c.err == nil && e.action.Target != "" {
			c.err = e.confirmVisited()
		}
	}
	err := c.err
	if err == nil && !e.cleaning && e.action.Target != "" && c.targets[e.item.key] != e.item.obj.ResourceVersion() {
		err = errUnconfirmed
	}
	if errors.Is(err, errUnconfirmed) {
		e.warn(fmt.Sprintf("not deleting %s yet: %v", e.item.key, err))
	}
	return c.keepers, err
}

func (p *pass) restsOnOthers() bool { return p.readOthers || p.rule.Keep != nil }

func (e entry) decideAgain(c *confirmation) error {
	selected := e.selected.confirming()
	if err := agrees(selected.selects()); err != nil {
		if errors.Is(err, errUnconfirmed) && e.rule.For > 0 {
			put(&e.Memory.broken, e.rule.Name, true)
		}
		return err
	}
	if e.rule.Keep != nil && !selected.obj.Deleting() {
		if err := e.confirmKeepers(selected, c); err != nil {
			return err
		}
	}
	for _, gate := range e.gates {
		holds, err := gate.view.confirming().holds("", gate.condition)
		if err := agrees(holds == gate.was, err); err != nil {
			return err
		}
	}
	w := e.view.confirming()
	perItem := e.action.When != nil && e.action.When.UsesItem()
	if !perItem {
		if err := agrees(w.holds("", e.action.When)); err != nil {
			return err
		}
	}
	if verb, ok := e.action.Verb.(*rules.DeleteExpired); ok {
		expiry, expires, err := w.expiry(verb)
		return agrees(expires && !e.Now.Before(expiry), err)
	}
	if e.action.Target == "" {
		return nil
	}
	targets, err := w.targets(e.action, perItem)
	for _, target := range targets {
		put(&c.targets, target.key, target.obj.ResourceVersion())
	}
	return err
}

// confirmVisited stands in for the precondition that a target's delete cannot carry:
// that the object which chose the target is still as it was.
func (e entry) confirmVisited() error {
	found, err := e.view.findLive(index.ByKey(e.Key), []kube.Object{e.pass.obj})
	if err != nil {
		return generalError{err}
	}
	if len(found) == 0 || found[0].ResourceVersion() != e.pass.obj.ResourceVersion() {
		e.stopped = true
		return ErrConflict
	}
	return nil
}

func agrees(holds bool, err error) error {
	if err == nil && !holds {
		return errUnconfirmed
	}
	return err
}

// confirmKeepers checks that the objects kept in this one's stead exist and still outrank it.
func (e entry) confirmKeepers(selected *view, c *confirmation) error {
	self := selected.assess()
	keepers := e.rule.census.keepers(e.Key)
	if err := agrees(len(keepers) == e.rule.Keep.Newest, self.err); err != nil {
		return err
	}
	for _, key := range keepers {
		found, err := selected.find(index.ByKey(key))
		if err := agrees(len(found) == 1, err); err != nil {
			return err
		}
		keeper := e.other(key, found[0], e.Cache).confirming().assess()
		if err := agrees(keeper.ranked && keeper.group == self.group && newestFirst(keeper, self) < 0, keeper.err); err != nil {
			return err
		}
		c.keepers = append(c.keepers, found[0].UID())
	}
	return nil
}

// doomed has the objects that this process has lately set out to delete, which
// a confirmation that began earlier still shows.
type doomed struct {
	mu    sync.Mutex
	since map[string]time.Time
	swept time.Time
}

// doomedFor outlasts a request and the oldest confirmation.
const doomedFor = time.Minute

// doom notes the delete unless one of the keepers is itself being deleted. It returns how to take that back.
func (e entry) doom(keepers []string) (func(), error) {
	ranked := slices.ContainsFunc(e.rules, func(rule *boundRule) bool { return rule.Keep != nil && rule.names(typeOf(e.item.key.Type)) })
	if e.rule.dry || !ranked && len(keepers) == 0 {
		return func() {}, nil
	}
	d, uid := e.doomed, e.item.obj.UID()
	d.mu.Lock()
	defer d.mu.Unlock()
	if e.Now.Sub(d.swept) > doomedFor {
		maps.DeleteFunc(d.since, func(_ string, since time.Time) bool { return e.Now.Sub(since) > doomedFor })
		d.swept = e.Now
	}
	if slices.ContainsFunc(keepers, func(keeper string) bool { return !d.since[keeper].IsZero() }) {
		return func() {}, errUnconfirmed
	}
	put(&d.since, uid, e.Now)
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.since, uid)
	}, nil
}
