// Package cache keeps trimmed copies of a cluster's objects current, with client-go's dynamic informers.
package cache

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
)

const firstRetry, lastRetry = 100 * time.Millisecond, 4 * time.Second

// ErrUnsynced says that an informer has had no answer yet.
var ErrUnsynced = errors.New("has not been listed yet")

// Handler is told of changes. Either function may be nil. They are called from
// the informer's goroutines, in order for one object, perhaps before Start has
// returned, and must not call Stop.
type Handler struct {
	// Changed is called after the store has changed: old is nil for an object
	// that was added, current for one that is gone. One replaced under the same
	// name is gone and then added. The first fill is not reported; what a later
	// list finds different is. The store takes no further change from that watch
	// until Changed has returned.
	Changed func(old, current kube.Object)
	// Health is called when Err has changed.
	Health func()
}

// Informer keeps a store equal to a Source, with one dynamic informer for each namespace.
type Informer struct {
	source  cluster.Source
	handler Handler
	// indexers is read and changed only through store.
	indexers indexers
	store    *index.View
	cancel   context.CancelFunc
	running  sync.WaitGroup

	mu sync.RWMutex
	// errs has the health of each scope, and err is their summary.
	errs []error
	err  error
}

// Start begins to fill a store and keep it current, until ctx ends or Stop.
func Start(ctx context.Context, client *cluster.Client, source cluster.Source, handler Handler) *Informer {
	ctx, cancel := context.WithCancel(ctx)
	scopes := client.Scopes(source)
	i := &Informer{source: source, handler: handler, indexers: indexers{}, cancel: cancel,
		errs: slices.Repeat([]error{ErrUnsynced}, len(scopes)), err: ErrUnsynced}
	i.store = index.NewView(i.indexers)
	for position, scope := range scopes {
		i.running.Go(func() { i.keepCurrent(ctx, position, scope) })
	}
	return i
}

// keepCurrent runs one dynamic informer after another, and replaces each at its first failure.
func (i *Informer) keepCurrent(ctx context.Context, position int, scope *cluster.Scope) {
	for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
		began := time.Now()
		i.runInformer(ctx, position, scope)
		if time.Since(began) > lastRetry {
			delay = firstRetry
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(delay, 0.25)):
		}
	}
}

// Store holds the objects. It is complete and current only while Err is nil.
func (i *Informer) Store() *index.View { return i.store }

// Source is what the informer was started with.
func (i *Informer) Source() cluster.Source { return i.source }

// Err is nil while the store is filled and watched. It is ErrUnsynced before
// the first answer. After a failure it is the latest error, until a new list
// has been stored and is being watched.
func (i *Informer) Err() error {
	i.mu.RLock()
	defer i.mu.RUnlock()
	return i.err
}

// Stop returns once the informer's goroutines have ended.
func (i *Informer) Stop() {
	i.cancel()
	i.running.Wait()
}

func (i *Informer) report(position int, err error) {
	i.mu.Lock()
	before := i.err
	i.errs[position], i.err = err, nil
	for _, err := range i.errs {
		if err != nil && (i.err == nil || errors.Is(i.err, ErrUnsynced)) {
			i.err = err
		}
	}
	changed := (before == nil) != (i.err == nil) || before != nil && before.Error() != i.err.Error()
	i.mu.Unlock()
	if changed && i.handler.Health != nil {
		i.handler.Health()
	}
}

// indexers holds the objects: it has the latest filled indexer of each scope, by position.
type indexers map[int]toolscache.Indexer

func (x indexers) Get(namespace, name string) kube.Object {
	for _, indexer := range x {
		if item, found, _ := indexer.GetByKey(toolscache.NewObjectName(namespace, name).String()); found {
			return objectOf(item)
		}
	}
	return nil
}

func (x indexers) Each(yield func(kube.Object) bool) {
	for _, indexer := range x {
		for _, item := range indexer.List() {
			if !yield(objectOf(item)) {
				return
			}
		}
	}
}

func (x indexers) Len() (count int) {
	for _, indexer := range x {
		count += len(indexer.List())
	}
	return count
}

func objectOf(item any) kube.Object {
	if packed, is := item.(*kube.Packed); is {
		return packed.Unpack()
	}
	return item.(*unstructured.Unstructured).Object
}

// packing returns an informer's transform, which may be given the same object twice.
func packing() toolscache.TransformFunc {
	var mu sync.Mutex
	var packer kube.Packer
	return func(item any) (any, error) {
		obj, is := item.(*unstructured.Unstructured)
		if !is {
			return item, nil
		}
		mu.Lock()
		defer mu.Unlock()
		return packer.Pack(obj.Object), nil
	}
}
