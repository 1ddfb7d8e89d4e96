package checker

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

// Report is the verdict on a Record.
type Report struct {
	Violations []Violation
	// Judged counts tend's writes by kind, which shows how much the campaign exercised.
	Judged map[string]int
}

// step is a Change with what the audit log says of it.
type step struct {
	Change
	byTend bool
	// The change was asked for between these two, which are equal if the audit log has the request.
	earliest, latest time.Time
}

// replay walks the history. While a step is judged, world is as it was just before.
type replay struct {
	Record
	Report
	steps  []step
	world  World
	writes map[Key][]Request
	// reads are tend's, by resource.
	reads map[string][]Request
	calls map[string][]Call
	// lives has, for each object that exists, the indexes of its steps since creation.
	lives map[Key][]int
	// gradual has the times of the deletes that limit.within counts.
	gradual []time.Time
	// removed has, by UID, what tend has deleted and what went along, each with the object of tend's delete.
	removed map[string]Key
}

func newReplay(record Record) *replay {
	r := &replay{
		Record: record, Report: Report{Judged: map[string]int{}},
		world: World{}, writes: map[Key][]Request{}, reads: map[string][]Request{},
		calls: map[string][]Call{}, lives: map[Key][]int{}, removed: map[string]Key{},
	}
	for _, request := range record.Requests {
		switch {
		case request.Verb == "create", request.Verb == "update", request.Verb == "patch", request.Verb == "delete":
			r.writes[request.Key] = append(r.writes[request.Key], request)
		case request.ByTend && (request.Verb == "list" || request.Verb == "get"):
			r.reads[request.Resource] = append(r.reads[request.Resource], request)
		}
	}
	for _, call := range record.Calls {
		r.calls[call.UID] = append(r.calls[call.UID], call)
	}
	return r
}

// Check asserts the invariants that hold at every moment. Outstanding covers convergence.
func Check(record Record) Report {
	r := newReplay(record)
	for index, change := range record.Changes {
		s := r.attribute(change)
		r.steps = append(r.steps, s)
		if s.byTend {
			r.judge(s)
		}
		r.judgeLoss(s)
		r.judgeRegistrations(s)
		r.judgeStorage(s)
		r.world.Set(change.Key, change.New)
		r.lives[change.Key] = append(r.lives[change.Key], index)
		if change.New == nil {
			delete(r.lives, change.Key)
		}
	}
	return r.Report
}

func (r *replay) judge(s step) {
	r.judgePause(s)
	switch {
	case s.verb() == "delete":
		r.judgeDelete(s)
		return
	case s.Resource == Seats || s.Resource == Desks:
		r.judgeApply(s)
		return
	}
	r.judgeForeignData(s)
	// An edit can take an account's finalizer off for a while. judgeRegistrations sees what comes of that.
	if Held(s.Old) && !Held(s.New) && s.Resource != Accounts {
		r.judgeRelease(s)
	}
}

// verb is the kind of request that makes such a change.
func (c Change) verb() string {
	switch {
	case c.Old == nil:
		return "create"
	case !Deleting(c.Old) && (c.New == nil || Deleting(c.New)):
		return "delete"
	}
	return "patch"
}

// attribute finds who made a change. Every other writer names the version that it
// changes, so whatever neither they nor a cascade account for is put down to tend,
// even if its audit entry went down with the API server. The exception is a change
// to a Deployment, which kubectl, Helm and the Deployment controller also make.
func (r *replay) attribute(change Change) step {
	s := step{Change: change, latest: change.Seen}
	if n := len(r.steps); n > 0 {
		s.earliest = r.steps[n-1].earliest
	}
	verb := change.verb()
	if slices.Contains([]string{Pods, CRDs, Secrets}, change.Resource) || isStorage(change.Key) ||
		slices.Contains([]string{Namespaces, VolumeClaims}, change.Resource) && verb != "delete" ||
		change.Resource == Namespaces && !doomed(change.Old) && !r.deletedByTend(change.Key) {
		return s
	}
	s.byTend = verb == "patch" && change.Resource != Deployments || verb == "delete" && !r.world.cascading(change.Key)
	for _, request := range r.writes[change.Key] {
		applied := verb == "create" && request.Verb == "patch" && request.Code == http.StatusCreated
		if request.Verb != verb && !applied || request.Code >= 300 || request.Received.After(change.Seen) || !request.fits(change.Old) && !r.overtaken(request, change) {
			continue
		}
		s.byTend, s.earliest, s.latest = request.ByTend, request.Received, request.Received
		if !request.ByTend && verb != "create" {
			break
		}
	}
	return s
}

func (r *replay) deletedByTend(key Key) bool {
	return slices.ContainsFunc(r.writes[key], func(request Request) bool { return request.ByTend && request.Verb == "delete" })
}

// overtaken reports whether a patch removed the object although another write got in after it. The
// API server checks the version of a patch that clears the finalizers, and then deletes by UID alone.
func (r *replay) overtaken(request Request, change Change) bool {
	return change.New == nil && request.ClearsFinalizers && slices.ContainsFunc(r.lives[change.Key], func(index int) bool {
		version := r.steps[index].New
		return Deleting(version) && request.fits(version)
	})
}

// fits reports whether the request's preconditions name this version.
func (r Request) fits(old *Object) bool {
	return old == nil || r.ResourceVersion == old.GetResourceVersion() || r.ResourceVersion == "" && r.UID == string(old.GetUID())
}

func (r *replay) violate(invariant Invariant, s step, format string, args ...any) {
	r.Violations = append(r.Violations, Violation{invariant, s.Key, s.latest, fmt.Sprintf(format, args...)})
}
