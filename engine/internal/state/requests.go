package state

import (
	"slices"
	"time"
)

// RequestsKey is the key of the state ConfigMap that `tend pause`, `resume` and `approve` write.
const RequestsKey = "requests.json"

// AllRules stands for every rule, present or to come, where Requests take a rule's name.
const AllRules = "*"

// Requests is what people have asked of an instance. Each map is by rule.
type Requests struct {
	Version int `json:"version"`
	// Serial grows with each request, so that an older copy never replaces a newer one.
	Serial int64            `json:"serial"`
	Pauses map[string]Pause `json:"pauses,omitempty"`
	// Resumed is when the last pause ended.
	Resumed   map[string]time.Time `json:"resumed,omitempty"`
	Approvals map[string]Approval  `json:"approvals,omitempty"`
}

// Newest implements Document.
func (Requests) Newest() int { return Version }

// Pause keeps a rule from changing anything.
type Pause struct {
	Since  time.Time `json:"since"`
	Reason string    `json:"reason,omitempty"`
	// Except has the rules that were resumed out of a pause of AllRules.
	Except []string `json:"except,omitempty"`
	// Formerly has the names that the rule has had during the pause. They stay paused, since a rename may be rolled back.
	Formerly []string `json:"formerly,omitempty"`
}

// String is "paused since TIME: REASON".
func (p Pause) String() string {
	text := "paused"
	if !p.Since.IsZero() {
		text += " since " + p.Since.UTC().Format(time.RFC3339)
	}
	if p.Reason != "" {
		text += ": " + p.Reason
	}
	return text
}

// Approval lets some held deletes go.
type Approval struct {
	// Digest and Halt are those of the HeldList that was shown.
	Digest string    `json:"digest"`
	Halt   time.Time `json:"halt,omitzero"`
	Batch
	// Earlier has what the rule's earlier approvals listed, the latest first.
	Earlier []Batch `json:"earlier,omitempty"`
}

// Batch is the objects of one approval, and its end.
type Batch struct {
	Until time.Time `json:"until"`
	// UIDs are sorted.
	UIDs []string `json:"uids,omitempty"`
}

// maxApproved bounds the UIDs that one rule keeps in the state ConfigMap. It is three full lists.
const maxApproved = 9000

// Covers reports whether the object was listed, in an approval that has not ended.
func (a Approval) Covers(uid string, now time.Time) bool {
	covers := func(batch Batch) bool {
		_, listed := slices.BinarySearch(batch.UIDs, uid)
		return listed && now.Before(batch.Until)
	}
	return covers(a.Batch) || slices.ContainsFunc(a.Earlier, covers)
}

// PauseOf returns the pause that a rule is under, if there is one.
func (r *Requests) PauseOf(rule string) (Pause, bool) {
	if pause, paused := r.Pauses[rule]; paused {
		return pause, true
	}
	if renames := r.RenamesOf(rule); len(renames) > 0 {
		return r.Pauses[renames[0]], true
	}
	pause, paused := r.Pauses[AllRules]
	return pause, paused && !slices.Contains(pause.Except, rule)
}

// RenamesOf lists the paused rules that have had this name.
func (r *Requests) RenamesOf(rule string) (names []string) {
	for name, pause := range r.Pauses {
		if slices.Contains(pause.Formerly, rule) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Rename moves a rule's pause, and the end of its last one, to another name. It reports whether there was either.
func (r *Requests) Rename(from, to string) bool {
	resumed, wasResumed := r.Resumed[from]
	if delete(r.Resumed, from); resumed.After(r.Resumed[to]) {
		r.Resumed[to] = resumed
	}
	pause, paused := r.Pauses[from]
	if paused {
		pause.Formerly = slices.DeleteFunc(slices.Concat(pause.Formerly, []string{from}), func(name string) bool { return name == to })
		r.Pauses[to] = pause
		delete(r.Pauses, from)
	}
	return paused || wasResumed
}

// Pause pauses a rule, or AllRules.
func (r *Requests) Pause(rule, reason string, now time.Time) {
	if r.Pauses == nil {
		r.Pauses = map[string]Pause{}
	}
	r.Pauses[rule] = Pause{Since: now, Reason: reason, Formerly: r.Pauses[rule].Formerly}
}

// Resume ends every pause of a rule, or of AllRules.
func (r *Requests) Resume(rule string, now time.Time) {
	if r.Resumed == nil {
		r.Resumed = map[string]time.Time{}
	}
	if rule == AllRules {
		for paused := range r.Pauses {
			r.Resumed[paused] = now
		}
		r.Pauses = nil
		return
	}
	if _, paused := r.PauseOf(rule); paused {
		r.Resumed[rule] = now
	}
	delete(r.Pauses, rule)
	for _, name := range r.RenamesOf(rule) {
		pause := r.Pauses[name]
		pause.Formerly = slices.DeleteFunc(pause.Formerly, func(former string) bool { return former == rule })
		r.Pauses[name] = pause
	}
	if all, paused := r.PauseOf(rule); paused {
		all.Except = append(all.Except, rule)
		r.Pauses[AllRules] = all
	}
}

// Approve adds to a rule's approvals. Those of another version of the rule are void, and the oldest make room.
func (r *Requests) Approve(rule string, list HeldList, until time.Time) {
	approval := Approval{Digest: list.Digest, Halt: list.Halt, Batch: Batch{Until: until}}
	for _, held := range list.Objects {
		approval.UIDs = append(approval.UIDs, held.UID)
	}
	slices.Sort(approval.UIDs)
	if last := r.Approvals[rule]; last.Digest == list.Digest {
		room := maxApproved - len(approval.UIDs)
		for _, batch := range slices.Concat([]Batch{last.Batch}, last.Earlier) {
			room -= len(batch.UIDs)
			if room >= 0 && len(batch.UIDs) > 0 {
				approval.Earlier = append(approval.Earlier, batch)
			}
		}
	}
	if r.Approvals == nil {
		r.Approvals = map[string]Approval{}
	}
	r.Approvals[rule] = approval
}

// DropEnded forgets the approvals whose time is up.
func (r *Requests) DropEnded(now time.Time) {
	for rule, approval := range r.Approvals {
		approval.Earlier = slices.DeleteFunc(approval.Earlier, func(batch Batch) bool { return now.After(batch.Until) })
		r.Approvals[rule] = approval
		if now.After(approval.Until) {
			delete(r.Approvals, rule)
		}
	}
}

// ReadRequests reads requests. If it cannot, they may have held a pause, so it returns one of AllRules with the error.
func ReadRequests(text string) (Requests, error) {
	requests, err := Decode[Requests](text)
	if err != nil {
		requests = Requests{Version: Version}
		requests.Pause(AllRules, RequestsKey+" "+err.Error(), time.Time{})
	}
	return requests, err
}
