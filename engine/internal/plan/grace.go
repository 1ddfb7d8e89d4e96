package plan

import (
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/removal"
)

// PruneGrace is how long a child that may hold data waits for another parent to want it.
// One `kubectl apply` changes two parents one after the other, and the one that drops the child may be first.
const PruneGrace = 5 * time.Second

// graces has, for each action of a parent, when the grace of each child that it has dropped ends.
type graces map[guard.Origin]map[kube.Key]time.Time

// noteDropped starts the grace of the children that an action is about to prune, and returns when each one ends.
func (r *runner) noteDropped(a *bind.Action, removals []removal.Removal) map[kube.Key]time.Time {
	if !a.Prunes || r.in.PruneGrace == 0 {
		return nil
	}
	memory, origin := r.in.Memory, r.origin(a.ID)
	ends := map[kube.Key]time.Time{}
	for _, x := range removals {
		if x.Possible() && x.Item.Key.Type.MayHoldData() {
			end, running := memory.graces[origin][x.Item.Key]
			if !running {
				end = r.in.Now.Add(r.in.PruneGrace)
			}
			ends[x.Item.Key] = end
		}
	}
	if len(ends) == 0 {
		delete(memory.graces, origin)
		return nil
	}
	if memory.graces == nil {
		memory.graces = graces{}
	}
	memory.graces[origin] = ends
	return ends
}
