// Package live reads from the API server what a cache may not have yet.
package live

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// A read is used for twice as long as it took, within these bounds, so that
// a long batch of deletes spends at most a third of its time listing.
const (
	minLife = time.Second
	maxLife = 10 * time.Second
	timeout = 2 * time.Minute
)

// A list costs about as much as a few requests for one object, and one more for every so many objects in it.
const minSingles, listedPerSingle = 16, 50

// A selector saves sending objects, but the server still goes through them all.
const maxSelectors = 8

// Reader shares each live read among the reconciles that were asked for before it began.
// Both instants are on the monotonic clock, so no step of the wall clock can reorder them.
type Reader struct {
	client *cluster.Client
	needs  map[*kube.Type]*expr.Fields

	mu      sync.Mutex
	latest  map[scope]*read
	mirrors map[scope]*mirror
	// singles counts the reads of one object that are still in use, and selectors the selectors, by type and namespace.
	singles, selectors map[scope]int
}

// scope is what one read covers. An empty field does not narrow.
type scope struct {
	of                      *kube.Type
	namespace, name, labels string
}

func (s scope) whole() scope { return scope{of: s.of, namespace: s.namespace} }

type read struct {
	began   time.Time
	objects *mirror
	// The rest is set once done is closed.
	done    chan struct{}
	err     error
	expires time.Time
}

// NewReader returns a Reader that keeps the given fields of each type.
func NewReader(client *cluster.Client, needs map[*kube.Type]*expr.Fields) *Reader {
	return &Reader{
		client: client, needs: needs,
		latest: map[scope]*read{}, mirrors: map[scope]*mirror{}, singles: map[scope]int{}, selectors: map[scope]int{},
	}
}

// Find answers from a read that began after the instant given. The cache of the type may be in
// any state: an object is taken from it only at the very version that the API server names.
func (r *Reader) Find(ctx context.Context, query index.Query, after time.Time, cache *index.View) ([]kube.Object, error) {
	for {
		within, shared, mine := r.join(query, after, cache.Len())
		if mine {
			r.perform(ctx, within, shared, cache)
		}
		<-shared.done
		if !mine && !shared.began.After(after) {
			continue
		}
		if shared.err != nil {
			return nil, fmt.Errorf("reading %s from the API server: %w", query.Type, shared.err)
		}
		return shared.objects.find(query), nil
	}
}

// scopeOf is as narrow as the query, unless a recent list of the whole namespace will
// do, or so many narrow reads are in use that such a list would cost less.
func (r *Reader) scopeOf(query index.Query, after time.Time, size int) scope {
	whole := scope{of: query.Type, namespace: query.Namespace}
	narrow, list := whole, r.latest[whole]
	listed := list != nil && list.began.After(after)
	switch {
	case query.Name != "" && (!query.Type.Namespaced || query.Namespace != "" && !listed && r.singles[whole] < minSingles+size/listedPerSingle):
		narrow.name = query.Name
	case query.Labels != nil && !listed:
		narrow.labels = query.Labels.String()
		if r.latest[narrow] == nil && r.selectors[whole] >= maxSelectors {
			return whole
		}
	}
	return narrow
}

// join returns the read under way, even if it is too old: those who wait for it then share the next.
func (r *Reader) join(query index.Query, after time.Time, size int) (within scope, shared *read, mine bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	within = r.scopeOf(query, after, size)
	if latest := r.latest[within]; latest != nil {
		select {
		case <-latest.done:
			if latest.began.After(after) && time.Now().Before(latest.expires) {
				return within, latest, false
			}
		default:
			return within, latest, false
		}
	} else if within.labels != "" {
		r.selectors[within.whole()]++
	}
	if within.name != "" {
		r.singles[within.whole()]++
	}
	shared = &read{began: time.Now(), objects: r.mirrors[within], done: make(chan struct{}), err: context.Canceled}
	if shared.objects == nil {
		shared.objects = &mirror{objects: index.NewStore()}
	}
	r.latest[within] = shared
	return within, shared, true
}

func (r *Reader) perform(ctx context.Context, within scope, shared *read, cache *index.View) {
	defer close(shared.done)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	source := cluster.Source{Type: within.of, Name: within.name, Labels: within.labels, Fields: r.needs[within.of]}
	if within.namespace != "" {
		source.Namespaces = []string{within.namespace}
	}
	err := shared.objects.refresh(ctx, r.client, source, cache)
	life := min(max(2*time.Since(shared.began), minLife), maxLife)
	shared.err, shared.expires = err, time.Now().Add(life)
	time.AfterFunc(life, func() { r.expire(within, shared) })
	if shared.objects.objects.Len() >= minMirrored {
		r.retain(within, shared.objects)
	}
}

func (r *Reader) expire(within scope, shared *read) {
	r.mu.Lock()
	defer r.mu.Unlock()
	countDown := func(counts map[scope]int) {
		counts[within.whole()]--
		if counts[within.whole()] == 0 {
			delete(counts, within.whole())
		}
	}
	if r.latest[within] == shared {
		delete(r.latest, within)
		if within.labels != "" {
			countDown(r.selectors)
		}
	}
	if within.name != "" {
		countDown(r.singles)
	}
}

// retain keeps a mirror for the next read, which then need not index its objects again.
func (r *Reader) retain(within scope, m *mirror) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.mirrors[within] = m
	if m.idle != nil {
		m.idle.Reset(mirrorLife)
		return
	}
	m.idle = time.AfterFunc(mirrorLife, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.mirrors, within)
	})
}
