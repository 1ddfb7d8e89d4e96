package soak

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/kubetend/tend/test/soak/checker"
)

// A fault does its harm, undoes it, and reports whether tend was there to feel it.
type fault struct {
	name   string
	inject func(*campaign, *rand.Rand) bool
}

// A lane's faults take turns, with a rest after each. Lanes run side by side, so faults overlap.
type lane struct {
	rest   time.Duration
	faults []fault
}

var lanes = []lane{
	{9 * time.Second, []fault{
		{"leader killed", (*campaign).killLeader},
		{"leader frozen", (*campaign).freezeLeader},
	}},
	{4 * time.Second, []fault{
		{"429", (*campaign).throttle},
		{"500", (*campaign).failRequests},
		{"timeouts", (*campaign).timeOut},
		{"replies lost", (*campaign).loseReplies},
		{"watches dropped", (*campaign).dropWatches},
		{"watches delayed", (*campaign).delayWatches},
		{"compaction and 410", (*campaign).expireWatches},
	}},
	{4 * time.Second, []fault{
		{"API server restarted", (*campaign).restartAPIServer},
		{"admission denies", (*campaign).denyAdmission},
		{"permissions revoked", (*campaign).revokePermissions},
		{"CRD deleted in a cleanup", (*campaign).deleteCRD},
	}},
	{4 * time.Second, []fault{
		{"good reload", (*campaign).reloadGoodRules},
		{"bad reload", (*campaign).reloadBadRules},
		{"state deleted", (*campaign).deleteState},
		{"state corrupt", (*campaign).corruptState},
		{"namespace deleted in a cleanup", (*campaign).deleteNamespace},
	}},
	{2 * time.Second, []fault{
		{"expiry extended during the delete", (*campaign).extendDuringDelete},
		{"finalizer added during a write", (*campaign).addFinalizerDuringWrite},
		{"user hidden from the cache", (*campaign).hideUser},
		{"newer runs deleted behind the cache", (*campaign).hideRunDeletions},
	}},
	{4 * time.Second, []fault{
		{"rollout undone", (*campaign).undoRollout},
		{"saved manifest applied", (*campaign).applySaved},
		{"field zeroed", (*campaign).zeroField},
	}},
	{4 * time.Second, []fault{
		{"saved manifest replaced", (*campaign).replaceWithSaved},
		{"restored under a new UID", (*campaign).restoreSaved},
		{"Helm upgrade and rollback", (*campaign).rollBackRelease},
	}},
	{4 * time.Second, []fault{
		{"sudden loss and repair", (*campaign).loseAtOnce},
		{"gradual loss and repair", (*campaign).loseGradually},
	}},
	{7 * time.Second, []fault{
		{"CRD gains a version", (*campaign).gainVersion},
		{"calls never end", (*campaign).hangCalls},
		{"Jobs never end", (*campaign).hangJobs},
	}},
	{4 * time.Second, []fault{
		{"archive full", (*campaign).fillArchive},
		{"archive forbidden", (*campaign).forbidArchive},
		{"archive corrupt", (*campaign).corruptArchive},
	}},
	{10 * time.Second, []fault{
		{"paused", (*campaign).pauseRules},
		{"member's return hidden from the cache", (*campaign).hideReturn},
	}},
	{2 * time.Second, []fault{
		{"typo in a pruning rule", withProjects((*campaign).mistypeDesks)},
		{"pruning rule renamed and rolled back", withProjects((*campaign).renameDesks)},
		{"pruning rule split", withProjects((*campaign).splitDesks)},
		{"pruning rule moved", withProjects((*campaign).moveDesks)},
		{"child moved", withProjects((*campaign).moveChild)},
	}},
	{2 * time.Second, []fault{
		{"typo in a cleanup rule's type", withAccounts((*campaign).mistypeAccounts)},
		{"typo in a ConfigMap's key", withAccounts((*campaign).mistypeKey)},
		{"cleanup rule renamed and rolled back", withAccounts((*campaign).renameAccounts)},
		{"cleanup rule moved", withAccounts((*campaign).moveAccounts)},
	}},
	{4 * time.Second, []fault{
		{"spared object in a Namespace that is due", (*campaign).spareContent},
		{"spared Namespace", (*campaign).spareNamespace},
		{"spared claim of a StatefulSet that is due", (*campaign).spareClaim},
	}},
}

// runFaults injects faults until end, and past it those that have yet to fire.
func (c *campaign) runFaults(end time.Time) {
	lanes, chosen := slices.Clone(lanes), regexp.MustCompile(*only)
	for i := range lanes {
		lanes[i].faults = slices.DeleteFunc(slices.Clone(lanes[i].faults), func(f fault) bool { return !chosen.MatchString(f.name) })
	}
	var running sync.WaitGroup
	for i, lane := range lanes {
		running.Go(func() { c.runLane(lane, source(uint64(10+i)), end) })
	}
	running.Wait()
	within(time.Until(end), c.t.Failed) // With no fault chosen, no lane has taken any time.
	c.check()
	for _, lane := range lanes {
		for _, fault := range c.unfired(lane.faults) {
			c.t.Errorf("the fault %q never fired", fault.name)
		}
	}
	if c.t.Failed() {
		c.t.FailNow()
	}
}

func (c *campaign) runLane(lane lane, random *rand.Rand, end time.Time) {
	var deck []fault
	for len(lane.faults) > 0 && !c.t.Failed() && time.Since(end) < overtime {
		if len(deck) == 0 {
			deck = slices.Clone(lane.faults)
			random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		rest := lane.rest/2 + time.Duration(random.Int64N(int64(lane.rest)))
		if time.Until(end) < rest {
			if deck = c.unfired(lane.faults); len(deck) == 0 {
				time.Sleep(time.Until(end))
				return
			}
			// One that cannot fire just now must not keep the others waiting.
			random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
			rest = time.Second
		}
		time.Sleep(rest)
		fault, began := deck[0], time.Now()
		deck = deck[1:]
		fired := fault.inject(c, rand.New(rand.NewPCG(random.Uint64(), 0)))
		c.t.Logf("%s to %s: %s (fired: %t)", clock(began), clock(time.Now()), fault.name, fired)
		if fired {
			c.mu.Lock()
			c.fired[fault.name]++
			c.mu.Unlock()
		}
	}
}

func (c *campaign) unfired(faults []fault) []fault {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return c.fired[f.name] > 0 })
}

// stall notes that, until the result is called, a request that tend has decided on may be held up.
func (c *campaign) stall() (over func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := len(c.stalls)
	c.stalls = append(c.stalls, checker.Interval{From: time.Now(), To: time.Now().Add(overtime)})
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.stalls[i].To = time.Now()
	}
}

func (c *campaign) stalled() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.stalls, func(stall checker.Interval) bool { return time.Now().Before(stall.To) })
}

// felt waits out a fault: two seconds, and longer until the count of its victims has grown.
func felt(victims func() int64) bool {
	before := victims()
	time.Sleep(2 * time.Second)
	return within(8*time.Second, func() bool { return victims() > before })
}

func clock(t time.Time) string { return t.UTC().Format("15:04:05.000") }
