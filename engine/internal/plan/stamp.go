package plan

import (
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/progress"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/view"
)

// stamps returns, for a patch that reads `now`, when it began to apply to each of its items or elements.
// That time stands for `now`, so that a stamp is written once. It starts again when the window next opens.
func (r *runner) stamps(v *view.View, a *bind.Action, listIDs func() []string) (map[string]time.Time, change.Attempt) {
	if !a.Stamps {
		return nil, change.Attempt{}
	}
	ids := listIDs()
	present := sets.New(ids...)
	if res := r.forgetSteps(nil, func(id string) bool { return progress.ActionOf(id) == a.ID && !present.Has(id) }); !res.Done() {
		return nil, res
	}
	var period string
	if _, closes, _ := v.Window(v.Now); !closes.IsZero() && r.mode == (view.Mode{}) {
		period = strconv.FormatInt(closes.Unix(), 10)
	}
	return r.record.Began(ids, r.in.Now, period)
}

// stampID is what a stamp on a target goes by.
func stampID(a *bind.Action, target kube.Item) string {
	if !a.Stamps {
		return ""
	}
	return a.ID + "." + state.ShortUID(target.Object.UID())
}

// performAt carries out a step as of the time at which it began, if it has one.
func (r *runner) performAt(began time.Time, s view.Step) change.Attempt {
	if !began.IsZero() {
		s.View = r.view().At(began)
		if s.Item.Key == r.in.Key {
			s.Item = r.draft.Item // The time has just been stored on it.
		}
	}
	return (&step{Step: s, runner: r}).perform()
}
