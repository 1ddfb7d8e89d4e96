package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/statestore"
)

const (
	approvalLasts = time.Hour
	// answerTime is how long a leader gets to report. It does so every second.
	answerTime = 5 * time.Second
	// maxReason is in bytes.
	maxReason = 500
)

// HeldList is what a halted rule holds.
type HeldList = state.HeldList

// Answer says what became of a request, which is stored in any case.
type Answer int

// The answers.
const (
	// Obeyed means that the leader has confirmed it.
	Obeyed Answer = iota
	// NoLeader means that nobody holds the Lease.
	NoLeader
	// Unanswered means that the leader has not confirmed it in time.
	Unanswered
)

// Pause keeps some rules of an instance from changing anything; with no names, all rules.
func Pause(ctx context.Context, cluster Cluster, names []string, reason string) (Answer, error) {
	if len(reason) > maxReason {
		return 0, fmt.Errorf("the reason is longer than %d bytes", maxReason)
	}
	return request(ctx, cluster, names, func(requests *state.Requests, rule string, now time.Time) { requests.Pause(rule, reason, now) })
}

// Resume ends the pauses of some rules; with no names, all pauses.
func Resume(ctx context.Context, cluster Cluster, names []string) (Answer, error) {
	return request(ctx, cluster, names, (*state.Requests).Resume)
}

// Approve lets the listed objects be deleted in the next hour, if they are still due and the rule is unchanged.
func Approve(ctx context.Context, cluster Cluster, rule string, list HeldList) (Answer, error) {
	return request(ctx, cluster, []string{rule}, func(requests *state.Requests, rule string, now time.Time) {
		requests.Approve(rule, list, now.Add(approvalLasts))
	})
}

// ReadHeld returns what a halted rule holds, and why it is halted.
func ReadHeld(ctx context.Context, cluster Cluster, rule string) (list HeldList, reason string, err error) {
	i, err := openInstance(cluster)
	if err != nil {
		return list, "", err
	}
	// A report made just after the halt lacks the objects that have yet to be reconciled.
	for deadline := time.Now().Add(answerTime); ; time.Sleep(200 * time.Millisecond) {
		reported, err := i.report(ctx)
		if err != nil {
			return list, "", err
		}
		at := slices.IndexFunc(reported.Rules, func(status RuleStatus) bool { return status.Name == rule })
		if at < 0 {
			return list, "", unknownRule(rule, reported)
		}
		list, halted := reported.Held[rule]
		if !halted {
			return list, "", fmt.Errorf("rule %s is %s, not halted, so there is nothing to approve", rule, reported.Rules[at].State)
		}
		if list.Count >= list.Due || time.Now().After(deadline) {
			return list, reported.Rules[at].Detail, nil
		}
	}
}

func unknownRule(rule string, reported state.Status) error {
	var known []string
	for _, status := range reported.Rules {
		known = append(known, status.Name)
	}
	if len(known) == 0 {
		return fmt.Errorf("the instance has no rule %q: it has reported none", rule)
	}
	return fmt.Errorf("the instance has no rule %q; its rules are %s", rule, strings.Join(known, ", "))
}

type edit func(requests *state.Requests, rule string, now time.Time)

// request stores an edit of the requests for each rule, and waits for the leader.
func request(ctx context.Context, cluster Cluster, names []string, change edit) (Answer, error) {
	i, err := openInstance(cluster)
	if err != nil {
		return 0, err
	}
	var serial int64
	if err := i.store.Update(ctx, func(stored statestore.Record) (err error) {
		serial, err = i.addRequest(stored, names, change)
		return err
	}); err != nil {
		return 0, err
	}
	// One who may not read the Lease can still be answered.
	if leader, err := i.leader(ctx); err == nil && leader == "" {
		return NoLeader, nil
	}
	if wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, answerTime, true, func(ctx context.Context) (bool, error) {
		reported, err := i.report(ctx)
		return err == nil && reported.Requests >= serial, nil
	}) == nil {
		return Obeyed, nil
	}
	return Unanswered, nil
}

func (i *instance) addRequest(stored statestore.Record, names []string, change edit) (serial int64, err error) {
	// A status that cannot be read must not stand in the way of pausing all rules.
	reported, _ := stored.Status()
	requests, err := state.ReadRequests(stored.Data[state.RequestsKey])
	if errors.Is(err, state.ErrNewer) {
		return 0, fmt.Errorf("%s in %s %w: upgrade this command", state.RequestsKey, i.store, err)
	}
	now := i.now()
	for _, rule := range names {
		_, paused := requests.Pauses[rule]
		if !paused && !slices.ContainsFunc(reported.Rules, func(status RuleStatus) bool { return status.Name == rule }) {
			return 0, unknownRule(rule, reported)
		}
	}
	if len(names) == 0 {
		names = []string{state.AllRules}
	}
	requests.DropEnded(now)
	for _, rule := range names {
		change(&requests, rule, now.UTC().Truncate(time.Second))
	}
	// The time keeps serials growing where the ConfigMap has been deleted in between.
	requests.Version, requests.Serial = state.Version, max(requests.Serial+1, reported.Requests+1, now.UnixMilli())
	stored.Data[state.RequestsKey] = state.Encode(requests)
	return requests.Serial, nil
}
