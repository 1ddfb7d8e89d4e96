// Package archive stores copies of objects in Secrets before they are deleted, and reads them back.
//
// No worker waits for a copy. Readers fetch the objects, one writer stores what they have read in
// batches, and each object is then reconciled again. So its delete passes every guard after the copy.
// The readers also have the volumes retained whose data the delete would destroy.
package archive

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/volume"
	"github.com/kubetend/tend/rules"
)

// DefaultBudget is the most bytes that an archive holds unless told otherwise.
const DefaultBudget = 256 << 20

const (
	objectReaders, namespaceReaders = 16, 2
	// fresh is how long a sight of the stored Secrets, of a Namespace's contents or of volumes lets a delete through.
	fresh = 5 * time.Second
	// An object that is still there after freeCopies gets more with backoff, or a refused delete would fill the archive.
	freeCopies, maxBackoff = 4, 15 * time.Minute
	// askAgain is how often a delete that waits for room shows that it is still wanted.
	askAgain = time.Minute
)

// Config is what an Archive needs. Its functions are called from several goroutines.
type Config struct {
	Instance, Namespace string
	Budget              int64
	Clients             *cluster.Clients
	// Volumes is nil under -n, which confines the instance to namespaces.
	Volumes *volume.Keeper
	Now     func() time.Time
	// ClockDoubt keeps copies from expiring while it is an error.
	ClockDoubt func() error
	// Wake queues an object, and Warn is status.Log's.
	Wake func(kube.Key)
	Warn func(topic string, err error)
}

// Archive belongs to one leader session. It is safe for concurrent use.
type Archive struct {
	Config
	store               *store
	objects, namespaces *workqueue.Typed[*task]
	unread              *unread
	finalizers          atomic.Pointer[Finalizers]
	// parents has, by UID and for a while, until when the copy of an object with finalizers is kept.
	// What its cleanup removes is kept as long.
	parents *sync.Map
	// ready tells the writer that something is pending.
	ready chan struct{}

	// mu guards the rest, and each task as its type says.
	mu    sync.Mutex
	tasks map[taskID]*task
	// pending have been read. Readers wait on drained while those hold too many bytes.
	pending      []*task
	pendingBytes int
	drained      *sync.Cond
	underway     int
	inUse, full  bool
}

type taskID struct {
	uid, rule string
	options   rules.Archive
}

type phase int

const (
	idle phase = iota
	underway
	stored
	// needless says that the default archive has no data to keep, and so makes no copy.
	needless
	// outdated says that the API server has another version of the object, or none.
	outdated
	failed
	needsRoom
)

// task is the copying of one object for one rule.
type task struct {
	taskID
	// These are always guarded by the Archive's mu.
	phase            phase
	waiters          []kube.Key
	askedAt, endedAt time.Time
	// batch is guarded by unread's mu. It is set while the task waits in it.
	batch *batch

	// While the task is underway, the rest belongs to its reader and then to the writer.
	key                kube.Key
	version            string
	orphans, finalized bool
	cleanupOf          string
	along              change.Along
	err                error
	capture
	// at is when the last copy was made, and secrets hold it.
	at      time.Time
	secrets []*secret
	copies  int
	// need is the room that the copy lacked.
	need int64
}

// New returns an Archive that sends nothing before Run and Use.
func New(config Config) (*Archive, error) {
	store, err := newStore(config.Clients, config.Instance, config.Namespace)
	if err != nil {
		return nil, err
	}
	a := &Archive{
		Config: config, store: store, tasks: map[taskID]*task{}, ready: make(chan struct{}, 1), parents: &sync.Map{},
		unread: newUnread(config.Volumes == nil), objects: workqueue.NewTyped[*task](), namespaces: workqueue.NewTyped[*task](),
	}
	a.drained = sync.NewCond(&a.mu)
	return a, nil
}

// Run returns when ctx ends.
func (a *Archive) Run(ctx context.Context) {
	var readers sync.WaitGroup
	for queue, count := range map[*workqueue.Typed[*task]]int{a.objects: objectReaders, a.namespaces: namespaceReaders} {
		for range count {
			readers.Go(func() { fetcher{a, queue}.run(ctx) })
		}
	}
	a.runWriter(ctx)
	a.objects.ShutDown()
	a.namespaces.ShutDown()
	a.takePending()
	readers.Wait()
	for _, topic := range []string{topicFull, topicUnusable, topicDamaged} {
		a.Warn(topic, nil)
	}
}

// Use tells the archive which rules are in force. If one archives, it has brought the permissions
// to count the archive and to remove its expired copies, which is then done from now on.
func (a *Archive) Use(set *rules.Set) {
	a.finalizers.Store(new(finalizersOf(set)))
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.inUse && slices.ContainsFunc(set.Rules, func(r *rules.Rule) bool { return r.Archives(a.Volumes != nil) }) {
		a.inUse = true
		a.wakeWriter()
	}
}

// Usage is the bytes stored, and whether a delete waits for room.
func (a *Archive) Usage() (bytes int64, full bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.store.used.Load(), a.full
}

// Busy reports whether a copy is on its way.
func (a *Archive) Busy() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.underway > 0
}

func idOf(c *change.Change) taskID { return taskID{c.Object.UID(), c.Rule, *c.Archive} }

// Copy begins the first copy for a delete. Its end queues the waiter.
func (a *Archive) Copy(c *change.Change, waiter kube.Key) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if id := idOf(c); a.tasks[id] == nil {
		a.tasks[id] = &task{taskID: id, askedAt: time.Now()}
		a.begin(a.tasks[id], c)
	}
	a.tasks[idOf(c)].await(waiter)
}

// Copied is done if the delete may be sent now. It is false before Copy; after that it makes new copies as they are needed.
func (a *Archive) Copied(c *change.Change, waiter kube.Key) (result change.Result, begun bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.tasks[idOf(c)]
	if t == nil {
		return change.Result{}, false, nil
	}
	t.askedAt = time.Now()
	if result, err = a.advance(t, c); result.Waits() {
		t.await(waiter)
	}
	return result, true, err
}

func (a *Archive) advance(t *task, c *change.Change) (change.Result, error) {
	running := change.Result{Status: change.Running, Reason: "a copy is being stored"}
	if t.phase == underway {
		return running, nil
	}
	if t.version != c.Object.ResourceVersion() || t.along.Identity() != c.Along.Identity() || t.phase == stored && !t.usable(a.Now()) {
		t.phase, t.secrets = idle, nil
	}
	switch t.phase {
	case failed:
		t.phase = idle
		return change.Result{}, t.err
	case outdated:
		t.phase = idle
		return change.Result{Status: change.Conflict}, nil
	case needsRoom:
		return change.Hold(topicFull, a.Now().Add(askAgain)), nil
	case needless:
		if time.Since(t.readAt) <= fresh {
			return change.Result{}, nil
		}
	case stored:
		switch {
		case t.key.Type.MayTakeClaims() && time.Since(t.readAt) > fresh:
			// Its contents and volumes are read again, and stored again only if they have changed.
		case slices.ContainsFunc(t.secrets, func(s *secret) bool { return time.Since(*s.seenAt.Load()) > fresh }):
			a.launch(t)
			a.addPending(t)
			return running, nil
		default:
			return change.Result{}, nil
		}
	case idle, underway:
	}
	if t.copies >= freeCopies {
		if next := t.at.Add(guard.Backoff(t.copies-freeCopies+1, time.Second, maxBackoff)); a.Now().Before(next) {
			return change.Hold("the object has outlived several copies; the next is made at "+kube.Timestamp(next), next), nil
		}
	}
	a.begin(t, c)
	return running, nil
}

// usable reports whether the stored copy is whole, and has nearly all of its time ahead of it.
func (t *task) usable(now time.Time) bool {
	keepFor := t.keepFor
	young := now.Sub(t.at) < max(keepFor/10, min(keepFor/2, time.Minute))
	return young && len(t.secrets) > 0 && !slices.ContainsFunc(t.secrets, func(s *secret) bool { return s.lost.Load() })
}

func (t *task) await(waiter kube.Key) {
	if !slices.Contains(t.waiters, waiter) {
		t.waiters = append(t.waiters, waiter)
	}
}

// Stored describes the copy that has let a delete through. It is the zero value if there was no need for one.
type Stored struct {
	KeptUntil time.Time
	// LeftOut names the Secrets that the copy of a Namespace lacks.
	LeftOut []string
	Volumes []volume.Kept
}

// Stored is asked after the delete has been sent.
func (a *Archive) Stored(c *change.Change) Stored {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t := a.tasks[idOf(c)]; t != nil && t.phase == stored {
		return Stored{t.at.Add(t.keepFor), t.leftOut, t.volumes}
	}
	return Stored{}
}

// Forget ends the task of a delete that has succeeded. The copy stays.
func (a *Archive) Forget(c *change.Change) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.tasks, idOf(c))
}

func (a *Archive) launch(t *task) {
	t.phase = underway
	a.underway++
}

func (a *Archive) begin(t *task, c *change.Change) {
	a.launch(t)
	op, _ := c.Op.(change.Delete)
	t.key, t.version, t.orphans = c.Key, c.Object.ResourceVersion(), op.Propagation == metav1.DeletePropagationOrphan
	t.finalized, t.cleanupOf, t.along = len(c.Object.Finalizers()) > 0, c.CleanupOf, c.Along
	a.unread.add(t)
	if t.key.Type.IsNamespace() {
		a.namespaces.Add(t)
	} else {
		a.objects.Add(t)
	}
}

// end hands tasks back to those who wait for them.
func (a *Archive) end(outcome phase, err error, tasks ...*task) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, t := range tasks {
		t.phase, t.err, t.data, t.endedAt = outcome, err, nil, time.Now()
		if outcome != stored {
			t.secrets = nil
		}
		a.wake(t)
		a.underway--
	}
}

func (a *Archive) wake(t *task) {
	for _, waiter := range t.waiters {
		a.Wake(waiter)
	}
	t.waiters = nil
}
