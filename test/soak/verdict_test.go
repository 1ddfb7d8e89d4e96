package soak

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/test/soak/checker"
	"github.com/kubetend/tend/test/testenv"
)

const (
	// settleTime covers the longest pause between retries of a write, twice.
	settleTime = 150 * time.Second
	// quietTime without a write is taken as rest.
	quietTime = 4 * time.Second
)

// required is the least that a campaign must have seen tend do, by the checker's names.
var required = map[string]int{
	"delete tickets": 5, "delete sessions": 2, "delete configmaps": 2, "delete runs": 2, "delete volumes": 2,
	"cleanup databases": 2, "cleanup tunnels": 1, "release after timeout": 1, "release live": 1,
	"update beside a rival": 10, "delete deployments": 3, "delete backups": 1, "release after an endless step": 2,
	"delete reports": 3, "delete seats": 2, "apply": 5,
	"delete desks": 3, "cleanup accounts": 3, "end by poll": 1, "end by notice": 1, "cascade from namespaces": 1, "cascade from statefulsets": 1,
	"delete claims with volumes": 3, "free": 2,
}

// awaitAudit waits until the audit log, which trails the answers, has all of the writer's writes. The writer must be paused.
func (c *campaign) awaitAudit() {
	testenv.Eventually(c.t, "the audit log has every write of the workload", func() bool {
		logged := int64(0)
		for _, write := range c.cluster.Writes(c.t, c.cluster.Admin) {
			if ref := write.ObjectRef; kinds[ref.Resource] != "" && strings.HasPrefix(ref.Namespace, workNamespace) && write.ResponseStatus.Code < 300 {
				logged++
			}
		}
		return logged >= c.accepted.Load()
	})
}

func (c *campaign) record() checker.Record {
	testenv.Must(c.t, c.history.failure())
	c.pause.Lock()
	defer c.pause.Unlock()
	c.awaitAudit()
	record := checker.Record{Changes: c.history.since(0), Calls: c.hooks.all()}
	c.mu.Lock()
	record.Stalls, record.Pauses, record.Halts = slices.Clone(c.stalls), slices.Clone(c.pauses), slices.Clone(c.halts)
	c.mu.Unlock()
	for _, process := range c.processes() {
		for _, line := range process.Logs(`"msg":"leading"`) {
			record.Handovers = append(record.Handovers, line.Time)
		}
	}
	for _, event := range c.cluster.Audit(c.t, nil) {
		if event.ImpersonatedUser.Username != "" {
			continue // checkTenants judges these.
		}
		var body struct {
			Metadata, Preconditions struct {
				UID, ResourceVersion string
				Finalizers           []string
			}
		}
		_ = json.Unmarshal(event.RequestObject, &body) // Reads have no body.
		if event.ObjectRef.Resource == checker.Namespaces {
			event.ObjectRef.Namespace = "" // The audit log has a Namespace in itself.
		}
		record.Requests = append(record.Requests, checker.Request{
			Key:    checker.Key{Resource: event.ObjectRef.Resource, Namespace: event.ObjectRef.Namespace, Name: event.ObjectRef.Name},
			ByTend: event.User.Username == c.tend.Name, Verb: event.Verb, Code: event.ResponseStatus.Code,
			UID: body.Preconditions.UID, ResourceVersion: body.Metadata.ResourceVersion + body.Preconditions.ResourceVersion,
			ClearsFinalizers: body.Metadata.Finalizers != nil && len(body.Metadata.Finalizers) == 0,
			Received:         event.Received, Completed: event.Logged,
		})
	}
	return record
}

// check ends the test if the history so far breaks a promise.
func (c *campaign) check() checker.Report {
	report := checker.Check(c.record())
	if len(report.Violations) > 0 {
		c.report(report.Violations)
		c.t.FailNow()
	}
	return report
}

// awaitCoverage lets the workload run until tend has done enough for a pass to mean something.
func (c *campaign) awaitCoverage() {
	var lacking []string
	if !within(overtime, func() bool {
		judged := c.check().Judged
		lacking = nil
		for name, least := range required {
			if judged[name] < least {
				lacking = append(lacking, fmt.Sprintf("%s: %d of %d", name, judged[name], least))
			}
		}
		if len(lacking) > 0 {
			time.Sleep(2 * time.Second) // Each check pauses the workload.
		}
		return len(lacking) == 0
	}) {
		c.t.Errorf("the campaign exercised too little: %v", lacking)
	}
}

// settle asserts that all that is due happens, and that writes then stop.
func (c *campaign) settle(tunnelRule bool) {
	began, approved := time.Now(), time.Now()
	var outstanding []checker.Violation
	var last testenv.AuditEvent
	if within(settleTime, func() bool {
		if outstanding = c.history.present().Outstanding(time.Now(), tunnelRule); len(outstanding) > 0 {
			if time.Since(approved) > stagePatience {
				c.approveAfterLostState(outstanding)
				approved = time.Now()
			}
			return false
		}
		time.Sleep(400 * time.Millisecond)
		for _, write := range c.cluster.Writes(c.t, c.tend) {
			if write.ObjectRef.Resource != "leases" {
				last = write
			}
		}
		return time.Since(last.Received) > quietTime
	}) {
		c.t.Logf("at rest after %s", time.Since(began).Round(time.Second))
		return
	}
	c.check()
	c.report(outstanding)
	c.t.Fatalf("%s: not at rest %s after the last fault; the last write seen was %s", checker.Convergence, settleTime, last)
}

// summary says how much a campaign without violations has shown.
func (c *campaign) summary(report checker.Report) []string {
	return []string{
		fmt.Sprintf("seed %d, %s of faults: no violation", *seed, *duration),
		tally("faults", c.fired, ""),
		tally("deletes", report.Judged, "delete "),
		tally("cascades", report.Judged, "cascade "),
		tally("previews ended", report.Judged, "end "),
		tally("cleanups", report.Judged, "cleanup "),
		tally("releases without a cleanup", report.Judged, "release "),
		fmt.Sprintf("updates: %d, %d of them beside another writer's finalizer or condition", report.Judged["update"], report.Judged["update beside a rival"]),
		fmt.Sprintf("applies: %d", report.Judged["apply"]),
		fmt.Sprintf("volumes freed: %d", report.Judged["free"]),
	}
}

// tally adds up and lists the counts whose names have the prefix.
func tally(title string, counts map[string]int, prefix string) string {
	total, parts := 0, []string{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if rest, found := strings.CutPrefix(name, prefix); found {
			total += counts[name]
			parts = append(parts, fmt.Sprintf("%s: %d", rest, counts[name]))
		}
	}
	return fmt.Sprintf("%s: %d (%s)", title, total, strings.Join(parts, ", "))
}

// report prints violations, the first few with all that is known of their objects.
func (c *campaign) report(violations []checker.Violation) {
	record := c.record()
	for i, violation := range violations {
		c.t.Error(violation)
		if i < 3 {
			c.t.Log("\n" + c.timeline(record, violation.Key))
		}
	}
}

func (c *campaign) timeline(record checker.Record, key checker.Key) string {
	var lines []string
	uids := map[string]bool{}
	for _, change := range record.Changes {
		if change.Key == key {
			lines = append(lines, clock(change.Seen)+" stored "+testenv.JSON(c.t, change.New))
			if change.New != nil {
				uids[string(change.New.GetUID())] = true
			}
		}
	}
	for _, r := range record.Requests {
		if r.Key == key {
			lines = append(lines, fmt.Sprintf("%s %s of version %s: %d, by tend: %t", clock(r.Received), r.Verb, r.ResourceVersion, r.Code, r.ByTend))
		}
	}
	for _, call := range record.Calls {
		if uids[call.UID] {
			lines = append(lines, fmt.Sprintf("%s call %s, success: %t", clock(call.At), call.Step, call.OK))
		}
	}
	for number, replica := range c.processes() {
		for _, line := range append(replica.Logs(key.Namespace+"/"+key.Name+`"`), replica.Logs(`"msg":"leading"`)...) {
			lines = append(lines, fmt.Sprintf("%s process %d: %s %s %s %s%s", clock(line.Time), number, line.Msg, line.Rule, line.Action, line.Reason, line.Error))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines[max(0, len(lines)-80):], "\n")
}
