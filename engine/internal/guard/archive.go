package guard

import "github.com/kubetend/tend/engine/internal/change"

// Archiver stores the copies that removals wait for.
type Archiver interface {
	// Copied is done once a copy of the change's Object, at its version, is stored. While one is
	// on its way, its end queues the object. With begun false, there is none until Copy is called.
	Copied(*change.Change) (result change.Result, begun bool, err error)
	// Copy begins a copy.
	Copy(*change.Change)
}

func archives(r *Request) bool { return destroys(r) && r.Archive != nil && !r.DryRun }

// archive lets a delete through once its copy is stored. Copies begin at the rate of limit.deletes,
// so that they do not grow old and fill the archive while their deletes wait for a turn.
func (*Chain) archive(r *Request) change.Attempt {
	result, begun, err := r.Archiver.Copied(r.Change)
	switch {
	case err != nil:
		r.Requested = true
		return change.Failure(err)
	case begun:
		return change.Attempt{Result: result}
	case r.Rule.Limiter != nil:
		name, allowed := "limit.deletes", r.Rule.Limit.Deletes
		if writes := r.Rule.Limit.Writes; allowed == 0 || 0 < writes && writes < allowed {
			name, allowed = "limit.writes", writes
		}
		if res := r.awaitTurn(&r.Rule.Limiter.copies, name, allowed); res.Waits() {
			return res
		}
	}
	r.Archiver.Copy(r.Change)
	return change.Waiting(change.Running, "a copy is being stored")
}
