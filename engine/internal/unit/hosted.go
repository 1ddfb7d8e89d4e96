package unit

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/access"
	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/source"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

const (
	// teamWorkers is how many reconciles one team may have under way.
	teamWorkers = 2
	// Permissions that seem to lack are asked about again at intervals that grow between these.
	firstReview, lastReview = 2 * time.Second, time.Minute
)

// Supervisor stands between a team's unit and the process. It is called from many goroutines.
type Supervisor interface {
	// Pause says why the rules of a RuleSet must change nothing, if they must not. The team's own state cannot end that.
	Pause(source.Verdict) string
	// Spent is told of the work of expressions as they go on, and may hold them up.
	Spent(context.Context, time.Duration)
	// Count has each change that was tried.
	Count(action, result string)
	// Report is called by the unit's loop after each step, and must not block.
	Report(Report)
}

// Report is where a team's unit stands.
type Report struct {
	Sets []source.Verdict
	// Settled is set once Rules and Lacking are about Sets.
	Settled bool
	Rules   []state.RuleStatus
	Lacking []access.Lack
	// Revoked is set if a cache holds objects that the account may no longer read.
	Revoked     bool
	ArchiveFull bool
	Warnings    []string
}

// hosted is what only a team's unit has. All but its atomic fields belong to the loop.
type hosted struct {
	verdicts atomic.Pointer[[]source.Verdict]

	reviewed    *rules.Set
	lacking     []access.Lack
	reviewAt    time.Time
	reviewAfter time.Duration
	// refused is how many caches were refused at the last step.
	refused int
}

// Paused reports whether `tend pause` has paused all of the unit's rules. It is safe on any goroutine.
func (u *Unit) Paused() bool {
	_, paused := u.store.Holds().Requests().Pauses[state.AllRules]
	return paused
}

// Reconsider has the unit read its rules and reconcile every object again. It is safe on any goroutine.
func (u *Unit) Reconsider() {
	u.alarm.signal()
	u.requested()
}

// imposedPause asks the supervisor about a rule. One that has left the rules is refused every change already.
func (s *shared) imposedPause(name string) string {
	// Kubernetes empties a namespace type by type, which looks like children that are no longer wanted.
	if b := s.inForce.binding.Load(); b != nil && b.home != nil && b.home.Store().Get("", s.options.StateNamespace).Deleting() {
		return "its namespace is being deleted"
	}
	for _, verdict := range *s.hosted.verdicts.Load() {
		if verdict.Good != nil && digestOf(verdict.Good, name) != "" {
			return s.options.Supervisor.Pause(verdict)
		}
	}
	return "it has left its RuleSet"
}

// publishVerdicts must follow the rules that they are about, since an edit is paused until then.
func (u *Unit) publishVerdicts() {
	if u.options.Supervisor == nil {
		return
	}
	next := u.sets.Verdicts()
	old := u.hosted.verdicts.Swap(&next)
	if old != nil && !slices.EqualFunc(*old, next, func(a, b source.Verdict) bool { return a.Good == b.Good && a.Generation == b.Generation }) {
		u.requested()
	}
}

func (s *shared) workers() int {
	if s.options.Supervisor != nil {
		return min(teamWorkers, cap(s.Workers))
	}
	return cap(s.Workers)
}

// spending is nil unless the unit is a team's.
func (r *reconcile) spending() func(time.Duration) {
	if r.options.Supervisor == nil {
		return nil
	}
	return func(work time.Duration) { r.options.Supervisor.Spent(r.ctx, work) }
}

// reportToSupervisor belongs to the loop.
func (u *Unit) reportToSupervisor(ctx context.Context) {
	if u.options.Supervisor == nil {
		return
	}
	h, b := &u.hosted, u.inForce.binding.Load()
	report := Report{Sets: *h.verdicts.Load(), Rules: u.RuleStatuses(), ArchiveFull: u.Health().ArchiveFull}
	if b != nil && b.session != nil && b.set == u.inForce.accepted.Load() && b.caches.Health.Answered() {
		troubled := slices.ContainsFunc(report.Rules, func(rule state.RuleStatus) bool { return rule.Failing > 0 })
		h.noteRefusals(b.caches.Health)
		u.reviewAccess(ctx, b.set, troubled || h.refused > 0 || len(u.log.Warnings()) > 0)
		report.Settled, report.Lacking, report.Revoked = h.reviewed == b.set, h.lacking, b.holdsForbidden(h.lacking)
	}
	report.Warnings = u.log.Warnings()
	u.options.Supervisor.Report(report)
}

// noteRefusals brings the next review forward if one more cache is refused, which may hold what it must not.
func (h *hosted) noteRefusals(health cache.Health) {
	refused := 0
	for _, err := range health {
		if apierrors.IsForbidden(err) {
			refused++
		}
	}
	if refused > h.refused {
		h.reviewAt = time.Time{}
	}
	h.refused = refused
}

// reviewAccess asks which permissions lack: for new rules, and again while something is amiss.
func (u *Unit) reviewAccess(ctx context.Context, set *rules.Set, troubled bool) {
	h := &u.hosted
	switch {
	case h.reviewed != set:
		h.reviewAfter = 0
	case !troubled && len(h.lacking) == 0:
		h.reviewAfter = 0
		return
	case !u.next.reached(h.reviewAt):
		return
	}
	lacking, err := access.Lacking(ctx, u.clients, u.discovery.Catalog(), u.options.Cluster, set)
	u.log.Advise("cannot check the permissions", err)
	if err == nil {
		h.reviewed, h.lacking = set, lacking
	}
	h.reviewAfter = min(max(2*h.reviewAfter, firstReview), lastReview)
	h.reviewAt = time.Now().Add(h.reviewAfter)
	u.next.by(h.reviewAt)
}

// holdsForbidden reports whether a cache has objects that may no longer be read. An open watch outlives its permission.
func (b *binding) holdsForbidden(lacking []access.Lack) bool {
	for of, informer := range b.caches.Informers {
		lacks := func(verb string) bool {
			return slices.ContainsFunc(lacking, func(l access.Lack) bool {
				return of.Is(l.Group, l.Resource) && l.Name == "" && slices.Contains(l.Verbs, verb)
			})
		}
		forbidden := lacks("list") && lacks("watch")
		if of.IsNamespace() { // It is read by name, which a Role may allow alone.
			forbidden = lacks("get") && apierrors.IsForbidden(informer.Err())
		}
		if forbidden && len(informer.Store().Keys(of)) > 0 {
			return true
		}
	}
	return false
}

// watchHome follows a team's Namespace, with the informer of its rules if they have one.
func (u *Unit) watchHome(b *binding) {
	if u.options.Supervisor == nil {
		return
	}
	if of, err := u.discovery.Catalog().Resolve(rules.Resource{Resource: "namespaces"}); err == nil {
		fields := &expr.Fields{}
		fields.Add("metadata", "deletionTimestamp")
		b.home = u.caches.Acquire(b, cluster.Source{Type: of, Namespaces: u.options.Namespaces, Fields: fields, Packed: true}, cache.Handler{})
	}
}
