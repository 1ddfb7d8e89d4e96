package soak

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kubetend/tend/test/soak/checker"
	"github.com/kubetend/tend/test/testenv"
)

// The faults in this file stage races that chance would seldom bring about. They
// only lay the bait: whether tend took it is for the checker to say.

// pinned is a label that keeps the rival from releasing its finalizer.
const pinned = "pinned"

// stagePatience is how long a staged race waits for tend's next move, which another fault may hold up.
const stagePatience = 15 * time.Second

func (c *campaign) bait(resource string) checker.Key { return inWork(resource, "bait-"+c.next()) }

// isBait tells the workload and the rival to keep off.
func isBait(key checker.Key) bool { return strings.HasPrefix(key.Name, "bait-") }

// lay creates an object and waits until the history has it.
func (c *campaign) lay(key checker.Key, metadata, spec fields) bool {
	born := len(c.history.since(0))
	return c.create(c.ctx, key, metadata, spec) == nil && within(testenv.Patience, func() bool {
		for _, change := range c.history.since(born) {
			if change.Key == key {
				return true
			}
		}
		return false
	})
}

// insist repeats a write until it succeeds or its object is gone.
func (c *campaign) insist(write func() error) {
	var err error
	if !within(testenv.Patience, func() bool { err = write(); return err == nil || errors.Is(err, errAbsent) }) {
		c.t.Errorf("a write kept failing: %v", err)
	}
}

func (c *campaign) discard(key checker.Key) { c.insist(func() error { return c.remove(c.ctx, key) }) }

// overtake creates an object and holds tend's first such request for it in the proxy, while write goes ahead.
func (c *campaign) overtake(verb string, key checker.Key, spec fields, write func() error) bool {
	defer c.discard(key)
	pause, arrived, resume := testenv.Pause()
	defer c.inject(testenv.On(verb, key.Resource).Named(key.Name), pause)()
	defer time.Sleep(time.Second) // For the held request to land.
	defer resume()
	if !c.lay(key, nil, spec) {
		return false
	}
	select {
	case <-arrived:
		c.insist(write)
		return true
	case <-time.After(stagePatience):
		return false
	}
}

func (c *campaign) extendDuringDelete(*rand.Rand) bool {
	key := c.bait(checker.Tickets)
	return c.overtake("delete", key, fields{"note": "", "owner": "bait", "expires": in(2 * time.Second)}, func() error {
		return c.set(c.ctx, key, fields{"spec": fields{"expires": in(time.Hour)}})
	})
}

func (c *campaign) addFinalizerDuringWrite(*rand.Rand) bool {
	key := c.bait(checker.Tunnels)
	return c.overtake("patch", key, fields{}, func() error { return c.patch(c.ctx, key, toggleFinalizer) })
}

// hideUser makes a ConfigMap whose Pod tend has not heard of, and waits until tend asks for Pods or deletes it.
func (c *campaign) hideUser(*rand.Rand) bool {
	defer c.hold(checker.Pods)()
	pod, configMap := c.bait(checker.Pods), c.bait(checker.ConfigMaps)
	defer c.discard(pod)
	defer c.discard(configMap)
	if !c.lay(pod, nil, podUsing(configMap.Name)) || !c.lay(configMap, nil, nil) {
		return false
	}
	var lists atomic.Int64
	defer c.inject(testenv.On("list", checker.Pods), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		lists.Add(1)
		next.ServeHTTP(w, r)
	})()
	time.Sleep(3 * time.Second) // The ConfigMap is due after two.
	return within(stagePatience/3, func() bool { return lists.Load() > 0 || c.history.get(configMap) == nil })
}

// hideRunDeletions lets tend see three runs of a group, and not that the newest two were then deleted.
// Its delete of the oldest is refused until those are long gone.
func (c *campaign) hideRunDeletions(*rand.Rand) bool {
	runs := []checker.Key{c.bait(checker.Runs), c.bait(checker.Runs), c.bait(checker.Runs)}
	var attempts atomic.Int64
	allow := c.inject(testenv.On("delete", checker.Runs).Named(runs[0].Name), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		attempts.Add(1)
		testenv.Answer(http.StatusInternalServerError)(w, r, next)
	})
	defer allow()
	for serial, key := range runs {
		defer c.discard(key)
		if !c.lay(key, nil, fields{"group": runs[0].Name, "serial": int64(serial)}) {
			return false
		}
	}
	if !within(stagePatience, func() bool { return attempts.Load() > 0 }) {
		return false
	}
	defer c.hold(checker.Runs)()
	c.discard(runs[1])
	c.discard(runs[2])
	time.Sleep(3500 * time.Millisecond)
	allow()
	time.Sleep(4500 * time.Millisecond) // Until the next retry.
	return true
}

// duringCleanup calls harm while a database's cleanup waits for a volume.
func (c *campaign) duringCleanup(namespace string, harm func()) bool {
	database, volume := c.bait(checker.Databases), c.bait(checker.Volumes)
	database.Namespace, volume.Namespace = namespace, namespace
	metadata := volumeOf(database.Name, true)
	section(metadata, "labels")[pinned] = "true"
	defer c.discard(database)
	defer c.discard(volume)
	defer c.insist(func() error { return c.set(c.ctx, volume, fields{"metadata": fields{"labels": fields{pinned: nil}}}) })
	if !c.lay(volume, metadata, fields{}) || !c.lay(database, nil, fields{"note": ""}) ||
		!within(stagePatience, func() bool { return checker.Held(c.history.get(database)) }) {
		return false
	}
	c.discard(database)
	if !within(stagePatience, func() bool { return checker.Deleting(c.history.get(volume)) }) {
		return false
	}
	harm()
	time.Sleep(time.Second)
	return true
}
