package soak

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/soak/checker"
)

// The faults in this file are those after which tend must hold its deletes back.

// status is part of what the leader has stored for `tend status`.
type status struct {
	Warnings []string
	Rules    []ruleStatus
}

type ruleStatus struct{ Name, State string }

// status is empty while it cannot be read.
func (c *campaign) status() (s status) {
	time.Sleep(300 * time.Millisecond) // It is polled.
	if state, err := c.cluster.Client.CoreV1().ConfigMaps(stateNamespace).Get(c.ctx, checker.StateConfigMap, metav1.GetOptions{}); err == nil {
		_ = json.Unmarshal([]byte(state.Data["status.json"]), &s) // A fault corrupts it.
	}
	return s
}

func (c *campaign) awaitState(rule, state string) bool {
	return within(stagePatience, func() bool { return slices.Contains(c.status().Rules, ruleStatus{rule, state}) })
}

func (c *campaign) loseAtOnce(*rand.Rand) bool { return c.loseAndRepair(checker.Sudden, 0) }

// loseGradually takes a minute in a campaign of ten or more.
func (c *campaign) loseGradually(*rand.Rand) bool {
	return c.loseAndRepair(checker.Gradual, min(*duration/10, time.Minute))
}

// loseAndRepair makes too many claims fall due, evenly over spread. When the rule has halted, it saves them one by one.
func (c *campaign) loseAndRepair(rule string, spread time.Duration) bool {
	const count = 2*checker.HaltAbove + 2
	if !c.awaitState(rule, "active") {
		return false
	}
	var claims []checker.Key
	expires := in(4 * time.Second)
	for range count {
		if spread > 0 {
			time.Sleep(spread / count)
			expires = in(time.Second)
		}
		key := nearby(checker.Claims, rule+"-"+c.next())
		defer c.discard(key)
		if !c.lay(key, fields{"labels": fields{checker.Loss: rule}}, fields{"expires": expires}) {
			return false
		}
		claims = append(claims, key)
	}
	if !c.awaitState(rule, "halted") {
		// If it deleted them instead, the checker has enough to judge.
		return spread > 0 && len(slices.DeleteFunc(claims, func(key checker.Key) bool { return c.history.get(key) != nil })) > checker.HaltAbove
	}
	c.mu.Lock()
	c.halts = append(c.halts, checker.Halt{Rule: rule, At: time.Now()})
	c.mu.Unlock()
	for i, key := range claims {
		time.Sleep(time.Second)
		// A halted object is decided again only when something that its rule reads has changed.
		_ = c.set(c.ctx, claims[count-1], fields{"spec": fields{"expires": in(-time.Duration(i+1) * time.Hour)}})
		c.insist(func() error { return c.set(c.ctx, key, fields{"spec": fields{"expires": nil}}) })
	}
	return true
}

const backupGroup = "versions.example.com"

// serveBackups gives the type a version for each name of its one field. The last is preferred, and the first is stored.
func (c *campaign) serveBackups(names ...string) {
	var versions []string
	for i, name := range names {
		versions = append(versions, fmt.Sprintf(`{name: v%d, served: true, storage: %t, schema: {openAPIV3Schema:
      {type: object, properties: {spec: {type: object, properties: {%s: {type: boolean}}}}}}}`, i+1, i == 0, name))
	}
	c.admin(func() {
		c.cluster.Apply(c.t, "", fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: backups.%[1]s}
spec:
  group: %[1]s
  names: {plural: backups, kind: Backup}
  scope: Namespaced
  versions: [%[2]s]`, backupGroup, strings.Join(versions, ", ")))
	})
}

// gainVersion serves a version in which no backup seems to be retained, and withdraws it.
func (c *campaign) gainVersion(*rand.Rand) bool {
	retained, control := nearby(checker.Backups, "retained-"+c.next()), nearby(checker.Backups, "control-"+c.next())
	defer c.discard(retained)
	if !c.lay(retained, nil, fields{"retain": true}) || !c.lay(control, nil, fields{}) ||
		!within(stagePatience, func() bool { return c.history.get(control) == nil }) {
		return false
	}
	c.serveBackups("retain", "keep")
	defer c.serveBackups("retain")
	defer time.Sleep(3 * time.Second)
	return within(stagePatience, func() bool {
		return c.history.get(retained) == nil || slices.Contains(c.status().Rules, ruleStatus{"unretained", "halted"})
	})
}

// command reports whether the leader has confirmed a request.
func (c *campaign) command(name string) bool {
	result := c.neighbour.Tend(c.t, name, "--state-namespace="+stateNamespace)
	return result.Status == 0 && result.Stderr == ""
}

func (c *campaign) pauseRules(*rand.Rand) bool {
	defer func() {
		if !within(settleTime, func() bool { return c.command("resume") }) {
			c.t.Error("no leader confirmed tend resume")
		}
	}()
	if !c.command("pause") {
		return false
	}
	from := time.Now()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.pauses = append(c.pauses, checker.Interval{From: from, To: time.Now()})
	}()
	// The checker excuses the first moments, and those of a stall.
	for calm := 0; calm < 25 && time.Since(from) < stagePatience; time.Sleep(100 * time.Millisecond) {
		if !c.stalled() {
			calm++
		}
	}
	// The finalizer shows that tend is at work. But for the pause, its next write would be a condition.
	key := c.bait(checker.Databases)
	defer c.discard(key)
	defer time.Sleep(1500 * time.Millisecond)
	return time.Since(from) < stagePatience && c.lay(key, nil, fields{"note": ""}) &&
		within(stagePatience/3, func() bool { return checker.Held(c.history.get(key)) })
}
