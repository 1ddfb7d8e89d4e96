package plan_test

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/manifest"
	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/rules"
)

var start = time.Date(2030, time.January, 7, 12, 0, 0, 0, time.UTC)

// Failures for world.faults and world.clockDoubt.
var (
	errDown      = apierrors.NewInternalError(errors.New("etcd is down"))
	errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no permission"))
	errClock     = errors.New("the clock is wrong")
)

// maxRounds is more than any test needs at one instant, unless the planner is in a loop.
const maxRounds = 200

// world is the planner with all that surrounds it: an API server, a cache, a queue and a clock.
// Nothing is reconciled until a test calls settle, advance or one of the expect methods.
type world struct {
	t *testing.T

	// faults answers the requests that begin with a key, in place of the server. A request is a change
	// ("delete Pod a/web"), a read ("cache Pod", "live Pod") or a rule's turn to send one ("admit NAME").
	faults     map[string]error
	clockDoubt error
	pruneGrace time.Duration
	// bodies has what endpoints answer, by a part of their URL.
	bodies map[string]string

	now     time.Time
	config  config
	catalog *manifest.Catalog
	// missing is a plural that the cluster does not serve. whyMissing, if set, is the reason.
	missing    string
	whyMissing error
	program    *program

	server, cache *memory.Cluster
	// written has the types of which the server has had an object.
	written []*kube.Type
	// lagging has the kinds whose changes do not reach the cache.
	lagging       []string
	subscriptions index.Subscriptions
	// beforeRead, if set, runs ahead of each read of the cache.
	beforeRead func(kind string)

	// queued objects are reconciled in this settle, and putOff ones in the next.
	queued, putOff map[kube.Key]bool
	memories       map[kube.Key]*objectMemory
	outcomes       map[kube.Key]outcome

	// requests has all that reached the Writer, and changes what has succeeded since the last expect.
	requests  []request
	changes   []string
	liveReads int
}

type request struct {
	text      string
	at        time.Time
	callKey   string
	call      backgroundCall
	confirmed bool
	archive   string
	// removes is the UID of the object that the request has removed.
	removes string
}

// newWorld runs a YAML list of rules on an empty cluster.
func newWorld(t *testing.T, ruleList string, options ...func(*config)) *world {
	t.Helper()
	w := &world{
		t: t, now: start, faults: map[string]error{}, bodies: map[string]string{},
		config: config{Instance: "tend", StateNamespace: "tend-system"},
		server: memory.NewCluster(start), cache: memory.NewCluster(start),
		queued: map[kube.Key]bool{}, putOff: map[kube.Key]bool{},
		memories: map[kube.Key]*objectMemory{}, outcomes: map[kube.Key]outcome{},
	}
	for _, option := range options {
		option(&w.config)
	}
	w.reload(ruleList)
	return w
}

// inNamespaces is the flag -n.
func inNamespaces(names ...string) func(*config) {
	return func(c *config) { c.Namespaces = names }
}

// dryRun is the flag --dry-run.
func dryRun(c *config) { c.DryRun = true }

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// reload replaces the rules of the running process, whose caches of some kinds may have been refilled.
// It queues the objects that the planner asks for, and returns their kinds in order.
func (w *world) reload(ruleList string, refilledKinds ...string) (again []string) {
	w.t.Helper()
	set, err := rules.Load([]rules.Source{{Name: "rules.yaml", Data: []byte("rules: " + ruleList)}})
	w.must(err)
	w.catalog, err = manifest.NewCatalog(nil, set)
	w.must(err)
	for _, t := range w.bind(set, lacking{w.catalog, w.missing, cmp.Or(w.whyMissing, kube.ErrNotInstalled)}, refilledKinds) {
		for _, obj := range w.cache.All(t) {
			if key := kube.KeyOf(t, obj); w.program.Concerns(key, obj) {
				w.queued[key] = true
			}
		}
		again = append(again, t.Kind)
	}
	slices.Sort(again)
	return again
}

type lacking struct {
	kube.Catalog
	plural string
	why    error
}

func (c lacking) Resolve(r rules.Resource) (*kube.Type, error) {
	if r.Resource == c.plural {
		return nil, c.why
	}
	return c.Catalog.Resolve(r)
}

// restart starts a new process, which knows only what the old one stored.
func (w *world) restart(ruleList string) {
	w.t.Helper()
	w.program = nil
	clear(w.memories)
	w.reload(ruleList)
}

// resync queues every object.
func (w *world) resync() {
	for _, t := range w.subjects() {
		w.queueAll(t)
	}
}

func (w *world) queueAll(t *kube.Type) {
	for _, obj := range w.cache.All(t) {
		w.queued[kube.KeyOf(t, obj)] = true
	}
}

// lag keeps further changes to these kinds from the cache, until catchUp.
func (w *world) lag(kinds ...string) {
	w.fillCache()
	w.lagging = append(w.lagging, kinds...)
}

func (w *world) catchUp() { w.lagging = nil }

func (w *world) noteWritten(t *kube.Type) {
	if !slices.Contains(w.written, t) {
		w.written = append(w.written, t)
	}
}

// fillCache copies what has changed on the server, and queues the objects that it concerns.
func (w *world) fillCache() {
	for _, t := range w.written {
		if slices.Contains(w.lagging, t.Kind) {
			continue
		}
		for _, obj := range slices.Concat(w.server.All(t), w.cache.All(t)) {
			key := kube.KeyOf(t, obj)
			before, after := w.cache.Get(key), w.server.Get(key)
			if before.ResourceVersion() == after.ResourceVersion() {
				continue
			}
			if w.cache.Purge(key); after != nil {
				w.cache.Load(t, after)
			}
			for _, concerned := range append(w.subscriptions.Concerned(t, before, after), key) {
				w.invalidate(concerned)
				w.queued[concerned] = true
			}
		}
	}
}

// fault answers a request that the reconcile of subject makes. After notYet it arranges another one.
func (w *world) fault(subject kube.Key, request string) error {
	for prefix, err := range w.faults {
		if strings.HasPrefix(request, prefix) {
			if errors.Is(err, notYet) {
				w.putOff[subject] = true
			}
			return err
		}
	}
	return nil
}

func (w *world) readCache(subject kube.Key, query index.Query) ([]kube.Object, error) {
	if w.beforeRead != nil {
		w.beforeRead(query.Type.Kind)
	}
	if err := w.fault(subject, "cache "+query.Type.Kind); err != nil {
		return nil, err
	}
	return w.cache.Find(w.t.Context(), query)
}

func (w *world) readLive(subject kube.Key, query index.Query) ([]kube.Object, error) {
	w.liveReads++
	if err := w.fault(subject, "live "+query.Type.Kind); err != nil {
		return nil, err
	}
	return w.server.Find(w.t.Context(), query)
}

// settle reconciles, in the order of names and without moving the clock, until the queue is empty.
func (w *world) settle() {
	w.t.Helper()
	maps.Copy(w.queued, w.putOff)
	clear(w.putOff)
	for key, last := range w.outcomes {
		if !last.Wake.IsZero() && !last.Wake.After(w.now) {
			w.queued[key] = true
		}
	}
	for range maxRounds {
		if w.fillCache(); len(w.queued) == 0 {
			return
		}
		for _, key := range slices.SortedFunc(maps.Keys(w.queued), kube.Key.Compare) {
			w.work(key)
			w.fillCache()
		}
	}
	w.t.Fatalf("the planner does not come to rest; still queued: %v", w.queued)
}

func (w *world) work(key kube.Key) {
	delete(w.queued, key)
	w.subscriptions.Set(key, nil)
	if w.memories[key] == nil {
		w.memories[key] = &objectMemory{}
	}
	result := w.reconcile(key, w.memories[key])
	for _, other := range result.Others {
		w.queued[other] = true
	}
	if result.Conflict {
		w.putOff[key] = true
	}
	if w.outcomes[key] = result; w.cache.Get(key) == nil {
		delete(w.outcomes, key)
		delete(w.memories, key)
	}
}

// advance moves the clock, and stops to settle at each time that the planner has asked for.
func (w *world) advance(d time.Duration) {
	w.t.Helper()
	end := w.now.Add(d)
	for w.settle(); w.now.Before(end); w.settle() {
		next := end
		for _, last := range w.outcomes {
			if last.Wake.After(w.now) && last.Wake.Before(next) {
				next = last.Wake
			}
		}
		w.now = next
	}
}

// duringLookUp reconciles ConfigMap a/00, and runs meanwhile while the first look-up of Pods is blocked.
// The planner may hold no lock that meanwhile needs.
func (w *world) duringLookUp(meanwhile func()) {
	w.t.Helper()
	const kind = "Pod"
	key := w.key("ConfigMap a/00")
	blocked, done := make(chan struct{}), make(chan struct{})
	// The deadline only ends a test that has failed.
	block, unblock := context.WithTimeout(w.t.Context(), 20*time.Second)
	w.beforeRead = func(read string) {
		if read == kind {
			w.beforeRead = nil
			close(blocked)
			<-block.Done()
		}
	}
	w.fillCache()
	go func() {
		defer close(done)
		w.work(key)
	}()
	defer func() {
		unblock()
		<-done
	}()
	select {
	case <-blocked:
		meanwhile()
	case <-done:
		w.t.Fatalf("the reconcile of %s looks up no %s", key, kind)
	}
	if block.Err() != nil {
		w.t.Fatal("the planner waited for the blocked look-up")
	}
}
