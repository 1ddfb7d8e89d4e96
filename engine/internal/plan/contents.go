package plan

import (
	"context"
	"slices"

	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/poll"
	"github.com/kubetend/tend/engine/internal/removal"
	"github.com/kubetend/tend/engine/internal/view"
)

// Contents lists the marked objects that would go with a Namespace or a CRD. With only set, it may leave out other types.
type Contents func(ctx context.Context, of kube.Key, only *kube.Type) ([]kube.Item, error)

// listContents finds out whether a removal that nothing else spares would take a spared object along.
// It is asked afresh each time, since no cache has every type. It reports whether the removal may go on.
func (w *workspace) listContents(x *removal.Removal) bool {
	if w.in.Contents == nil || !x.Action.ChecksCascade() || !x.Item.Key.Type.HasContents() {
		return x.Possible()
	}
	uid := x.Item.Object.UID()
	known, found := w.rule.Answers.Of(w.draft.Item).Listings[uid]
	if !found && !x.Possible() || found && w.in.Now.Before(known.Stale) {
		w.journal.WakeAt(known.Stale)
		return x.Possible()
	}
	list := func(only *kube.Type) poll.Listing {
		marked, err := w.in.Contents(w.views.Context, x.Item.Key, only)
		marked = slices.DeleteFunc(marked, func(item kube.Item) bool { return guard.Marked(item.Object, w.in.Now) == "" })
		slices.SortFunc(marked, func(a, b kube.Item) int { return a.Key.Compare(b.Key) })
		return poll.Listing{Marked: marked, Err: err}
	}
	// While one known object holds it, one request will do.
	var listing poll.Listing
	if len(known.Marked) > 0 && w.in.Live != nil {
		listing = list(known.Marked[0].Key.Type)
	}
	if len(listing.Marked) == 0 {
		listing = list(nil)
	}
	holds := len(listing.Marked) > 0 || listing.Err != nil
	if holds && w.in.Live != nil {
		listing.Stale = w.in.Now.Add(removal.LookAgain)
		w.journal.WakeAt(listing.Stale)
	}
	if holds || found {
		w.rule.Answers.Update(w.draft.Item, func(state *poll.State) {
			delete(state.Listings, uid)
			if holds {
				state.Listings[uid] = listing
			}
		})
		x.Dependents, x.Unlisted = listing.Marked, listing.Err
		x.Judge(w.views.View(view.Mode{}))
		w.journal.WakeAt(x.Spared.Until)
		w.rank()
	}
	return x.Possible()
}
