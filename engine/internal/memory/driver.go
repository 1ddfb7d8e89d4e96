package memory

import (
	"container/heap"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/view"
)

// At one instant, rules may make baseChanges changes and changesPerObject more for each object.
// Each rule, entry and step adds changesPerEntry to that: a change, and the records around it.
const (
	baseChanges      = 5000
	changesPerObject = 100
	changesPerEntry  = 3
	// changesPerReconcile are the most that one reconcile counts for.
	changesPerReconcile = 1000
)

// Hooks let a caller watch and steer a Driver. Any may be nil.
type Hooks struct {
	// Intercept may fail a change, or hold it with a Result that waits. Without it, calls succeed.
	Intercept func(*change.Change) (change.Result, error)
	// Changed is told of each change that was made, or that a dry rule would make.
	Changed func(*change.Change)
	// Reconciled is told the outcome of each reconcile of an object that exists.
	Reconciled func(kube.Key, plan.Outcome)
	// Unread, if set, returns the marked objects of every type, of which the cluster has only those that rules read.
	Unread func(context.Context) (*Cluster, error)
	// Explain asks every reconcile for its trace.
	Explain bool
}

// Driver is the controller's loop, in a fixed order and without waiting.
type Driver struct {
	cluster      *Cluster
	program      *bind.Program
	hooks        Hooks
	listContents plan.Contents
	// follows says which objects are reconciled.
	follows func(kube.Key) bool

	subjects      map[kube.Key]*subject
	queue         []*subject
	timers        timers
	subscriptions index.Subscriptions
	// current is the subject being reconciled.
	current *subject

	// perObject is how many changes each object may take at one instant.
	perObject int

	reconciles, changes, creates int
	lastChange                   *change.Change
}

type subject struct {
	key        kube.Key
	memory     plan.Memory
	wake       time.Time
	queued     bool
	subscribed bool
}

// NewDriver queues every object that the program's rules cover.
func NewDriver(cluster *Cluster, program *bind.Program, hooks Hooks) *Driver {
	covered := map[*kube.Type]bool{}
	d := newDriver(cluster, program, hooks, func(key kube.Key) bool { return covered[key.Type] })
	for _, t := range program.Subjects() {
		covered[t] = true
		for _, key := range cluster.store(t).Keys(t) {
			d.Enqueue(key)
		}
	}
	return d
}

// NewDriverFor reconciles one object and no other.
func NewDriverFor(only kube.Key, cluster *Cluster, program *bind.Program, hooks Hooks) *Driver {
	d := newDriver(cluster, program, hooks, func(key kube.Key) bool { return key == only })
	d.Enqueue(only)
	return d
}

func newDriver(cluster *Cluster, program *bind.Program, hooks Hooks, follows func(kube.Key) bool) *Driver {
	d := &Driver{cluster: cluster, program: program, hooks: hooks, follows: follows, subjects: make(map[kube.Key]*subject, cluster.size())}
	d.listContents = d.contents
	d.perObject = changesPerObject + changesPerEntry*program.Size()
	cluster.changed = func(key kube.Key, before, after kube.Object) {
		for _, affected := range append(d.subscriptions.Concerned(key.Type, before, after), key) {
			program.Invalidate(affected)
			d.Enqueue(affected)
		}
	}
	return d
}

// Enqueue asks for a reconcile at the next Settle.
func (d *Driver) Enqueue(key kube.Key) {
	if !d.follows(key) {
		return
	}
	s := d.subjects[key]
	if s == nil {
		s = &subject{key: key}
		d.subjects[key] = s
	}
	if !s.queued {
		s.queued = true
		d.queue = append(d.queue, s)
	}
}

// Reconciles counts the reconciles so far.
func (d *Driver) Reconciles() int { return d.reconciles }

// Settle reconciles objects, without moving the clock, until none has anything left to do.
func (d *Driver) Settle(ctx context.Context) error {
	for due := d.NextWake(); !due.IsZero() && !due.After(d.cluster.now); due = d.NextWake() {
		s := heap.Pop(&d.timers).(timer).subject
		s.wake = time.Time{}
		d.Enqueue(s.key)
	}
	objects := d.cluster.size()
	changeLimit, createLimit := d.changes+baseChanges+d.perObject*objects, d.creates+baseChanges+10*objects
	for len(d.queue) > 0 {
		round := d.queue
		d.queue = nil
		slices.SortFunc(round, func(a, b *subject) int { return a.key.Compare(b.key) })
		for _, s := range round {
			before := d.changes
			d.reconcile(ctx, s)
			// One long forEach is no loop.
			excess := max(d.changes-before-changesPerReconcile, 0)
			changeLimit, createLimit = changeLimit+excess, createLimit+excess
			if err := ctx.Err(); err != nil {
				return err
			}
			if d.changes > changeLimit || d.creates > createLimit {
				return &EndlessError{At: d.cluster.now, Last: d.lastChange}
			}
		}
	}
	return nil
}

// EndlessError says that the rules feed on their own changes.
type EndlessError struct {
	At   time.Time
	Last *change.Change
}

func (e *EndlessError) Error() string {
	return fmt.Sprintf("the rules never come to rest: each change at %s leads to another, such as %s %.100s by rule %s",
		kube.Timestamp(e.At), e.Last.Kind, e.Last.Key, e.Last.Rule)
}

// NextWake is when something next falls due, or zero for never.
func (d *Driver) NextWake() time.Time {
	for len(d.timers) > 0 {
		if first := d.timers[0]; first.at.Equal(first.subject.wake) {
			return first.at
		}
		heap.Pop(&d.timers) // Its subject has since asked for another time.
	}
	return time.Time{}
}

func (d *Driver) reconcile(ctx context.Context, s *subject) {
	s.queued, d.current = false, s
	if s.subscribed {
		s.subscribed = false
		d.subscriptions.Set(s.key, nil)
	}
	d.reconciles++
	obj, now := d.cluster.Get(s.key), d.cluster.now
	outcome := plan.Reconcile(ctx, d.program, plan.Input{
		Key: s.key, Object: obj, Now: now, Memory: &s.memory,
		Readers: view.Readers{Cache: (*notingReader)(d), Unwatched: d.cluster}, Writer: (*writer)(d), Archiver: NoArchive{}, Contents: d.listContents, Explain: d.hooks.Explain,
	})
	for _, other := range outcome.Others {
		d.Enqueue(other)
	}
	if obj == nil {
		s.wake = time.Time{}
		delete(d.subjects, s.key)
		return
	}
	if outcome.Conflict {
		d.Enqueue(s.key)
	}
	if wake := outcome.Wake; !wake.Equal(s.wake) {
		s.wake = wake
		if !wake.IsZero() {
			heap.Push(&d.timers, timer{wake, s})
		}
	}
	if d.hooks.Reconciled != nil {
		d.hooks.Reconciled(s.key, outcome)
	}
}

// notingReader subscribes the subject being reconciled to what it looks up.
type notingReader Driver

func (r *notingReader) Find(ctx context.Context, query index.Query) ([]kube.Object, error) {
	r.current.subscribed = true
	r.subscriptions.Add(r.current.key, query)
	return r.cluster.Find(ctx, query)
}

type timer struct {
	at      time.Time
	subject *subject
}

// timers implements heap.Interface, earliest first.
type timers []timer

func (a timers) Len() int           { return len(a) }
func (a timers) Less(i, j int) bool { return a[i].at.Before(a[j].at) }
func (a timers) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *timers) Push(value any)    { *a = append(*a, value.(timer)) }

func (a *timers) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
