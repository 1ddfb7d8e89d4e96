// Package removal is the one account of what a rule removes. Of answers for one action, and Foresee
// for all of a rule's. The reconcile sends what they return, haltAbove counts it, notices announce
// it, and the confirmation asks again on live reads.
package removal

import (
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/view"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// Removal is a delete, an eviction, a prune or a replacement that a rule wants, now or later.
type Removal struct {
	Action *bind.Action
	Item   kube.Item
	// Change is nil until the object's Expiry.
	Change *change.Change
	Expiry time.Time
	// At is when it falls due, its notice and the window aside. It is zero if nothing gives it a time.
	At     time.Time
	Spared guard.Reason
	guard.Circumstances
	// Heir is the parent that is about to take a child over.
	Heir kube.Key
	// Dormant is set by Foresee while the rule's window is closed.
	Dormant bool
	// wantedAt is At, were nothing to spare it.
	wantedAt time.Time
	archived *rules.Archive
}

// Possible reports whether time alone stands between the removal and the guards.
func (r *Removal) Possible() bool {
	return r.Spared.Effect == guard.Free || r.Spared.Effect == guard.Delays
}

// Stage is why a rule gets to an action.
type Stage int

const (
	// Selected objects have their actions run.
	Selected Stage = iota
	// Unmatched ones lose their children.
	Unmatched
	// Cleanup runs its steps, and then prunes.
	Cleanup
)

// Grounds are what has led to an action.
type Grounds struct {
	Stage Stage
	// TimerEnd is when the `for` timer runs out.
	TimerEnd time.Time
}

// Of returns what one action removes once it is reached, spared objects included.
func Of(v *view.View, a *bind.Action, g Grounds) (removals []Removal, err error) {
	switch {
	case a.Prunes || a.Replaces:
		removals, err = ofChildren(v, a, g.Stage)
	case a.Destroys:
		removals, err = deletes(v, a, g)
	}
	for i := range removals {
		r := &removals[i]
		r.Action, r.Rule, r.InCleanup, r.wantedAt = a, v.Rule.Name, g.Stage == Cleanup, kube.Later(r.At, g.TimerEnd)
		if r.Item.Key != v.Key {
			r.Parent = v.Item
		}
		if r.Successor() == nil {
			r.archive(a.Archive().For(rules.Resource{Group: r.Item.Key.Type.Group, Resource: r.Item.Key.Type.Resource}, len(v.Program().Namespaces) == 0))
		}
		if err := gather(v, r); err != nil {
			return nil, err
		}
		r.Judge(v)
	}
	return removals, err
}

// archive has the change ask for a copy. Whether the default makes one shows only once the volumes have been read.
func (r *Removal) archive(archive *rules.Archive) {
	r.archived = archive
	if r.Change == nil || archive == nil {
		return
	}
	r.Change.Archive = archive
	if r.InCleanup {
		r.Change.CleanupOf = r.Parent.Object.UID()
	}
	if !archive.Default {
		r.Change.Reason += " (archived for " + expr.FormatDuration(archive.KeepFor) + ")"
	}
}

// Judge asks whether the object is spared under the removal's circumstances.
func (r *Removal) Judge(v *view.View) {
	r.Spared = guard.Spared(guard.Candidate{
		Item: r.Item, Circumstances: r.Circumstances, Own: v.Program().Guards.Own, Match: &v.Rule.Match, Archive: r.archived, Now: v.Now,
	})
	r.At = kube.Later(r.wantedAt, r.Spared.Until)
}

func deletes(v *view.View, a *bind.Action, g Grounds) ([]Removal, error) {
	if applies, err := v.Applies(a); !applies {
		return nil, err
	}
	items, err := v.Items(a)
	if err != nil {
		return nil, err
	}
	var removals []Removal
	for _, item := range items {
		decision, err := a.Decider.Decide((&view.Step{View: v, Action: a, Item: item}).Input())
		switch c := decision.Change; {
		case err != nil:
			return nil, err
		case c != nil:
			if c.Reason == "" {
				c.Reason = whyChosen(v, a, g)
			}
			c.Due = kube.Later(c.Due, g.TimerEnd)
			removals = append(removals, Removal{Item: item, Change: c, At: c.Due})
		case !decision.Later.IsZero():
			removals = append(removals, Removal{Item: item, Expiry: decision.Later, At: decision.Later})
		}
	}
	return removals, nil
}

func whyChosen(v *view.View, a *bind.Action, g Grounds) string {
	switch {
	case g.Stage == Cleanup:
		return "cleanup of " + v.Key.String()
	case a.Target != "":
		return "related." + a.Target + " of " + v.Key.String()
	case v.Rule.For > 0:
		return "has matched since " + kube.Timestamp(g.TimerEnd.Add(-v.Rule.For))
	case v.Rule.Keep != nil:
		return "not among the newest"
	}
	return "matches"
}
