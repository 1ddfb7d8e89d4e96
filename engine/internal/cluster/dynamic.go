package cluster

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/kubetend/tend/engine/internal/kube"
)

// ErrRelist ends a dynamic client for a routine reason, such as a version that the server has forgotten.
var ErrRelist = errors.New("a new list is needed")

// Observer is the owner of the informer that a dynamic client serves.
type Observer interface {
	// Cached returns the stored object of that name, or nil.
	Cached(namespace, name string) kube.Object
	// Listed is called when the informer has been given its list. No change is read until it returns.
	Listed()
	// Watching is called, from any goroutine, each time that a watch has proved to work.
	Watching()
	// Changed calls deliver to pass a change on to the informer. The next is not read until it returns.
	Changed(namespace, name string, deliver func())
}

// Dynamic returns a client for one informer of the scope, which serves one list and the watches
// that follow it. They trim objects while decoding. The list is a consistent read, whatever the
// informer asks for, so a cache never goes back in time.
//
// The returned context ends at the first failure, which is its cause. The informer must run under
// it, and be replaced then. It never sees the real error: it would retry unreported, up to a minute
// later. A scope serves one informer at a time.
func (s *Scope) Dynamic(ctx context.Context, observer Observer) (context.Context, dynamic.Interface) {
	ctx, end := context.WithCancelCause(quiet(ctx))
	s.fewRetries = true
	stock := dynamic.New(s.client.rest).Resource(s.typ.GroupVersionResource)
	d := &dynamicClient{NamespaceableResourceInterface: stock, scope: s, observer: observer, ctx: ctx, end: end}
	if budget := s.client.Budget; budget != nil {
		budget.exchange(d, nil, nil)
	}
	return ctx, d
}

type dynamicClient struct {
	dynamic.NamespaceableResourceInterface
	scope    *Scope
	observer Observer
	// ctx stands in for the informer's, since the pager passes one that is never cancelled.
	ctx context.Context
	end context.CancelCauseFunc
	// listed is set once the informer has its list, and triedStream once it has asked for a streamed one.
	listed, triedStream bool
	renewOften          bool
}

func (d *dynamicClient) Resource(schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return d
}

func (d *dynamicClient) Namespace(string) dynamic.ResourceInterface { return d }

func (d *dynamicClient) List(_ context.Context, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	if d.ctx.Err() != nil || d.listed {
		return nil, d.fail("listing", ErrRelist)
	}
	list, err := d.page(options)
	if isExpired(err) && options.Continue != "" {
		return nil, err // The pager asks for the whole list instead.
	} else if err != nil {
		return nil, d.fail("listing", err)
	}
	return list, nil
}

func (d *dynamicClient) page(options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	if !d.scope.byName {
		return d.scope.page(d.ctx, options, d.reuse)
	}
	d.renewOften = d.scope.client.mayDropNamespaceEvents(d.ctx)
	list := &unstructured.UnstructuredList{}
	objects, err := d.scope.get(d.ctx)
	for _, obj := range objects {
		list.Items = append(list.Items, unstructured.Unstructured{Object: obj})
	}
	return list, err
}

// reuse returns the cached copy of obj if there is one, so that a second list does not double the memory.
func (d *dynamicClient) reuse(obj kube.Object) kube.Object {
	if budget := d.scope.client.Budget; budget != nil {
		budget.exchange(d, nil, obj)
	}
	if cached := d.observer.Cached(obj.Namespace(), obj.Name()); SameVersion(cached, obj) {
		return cached
	}
	return obj
}

// SameVersion reports whether a and b are one version of one object.
func SameVersion(a, b kube.Object) bool {
	return a.ResourceVersion() != "" && a.ResourceVersion() == b.ResourceVersion() && a.UID() == b.UID()
}

func (d *dynamicClient) Watch(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	listing := options.SendInitialEvents != nil
	if !listing {
		d.markListed()
	} else if d.triedStream || d.scope.byName || d.scope.unstreamed {
		return nil, ErrRelist // The informer turns to List.
	}
	d.triedStream = true
	stream, err := d.openStream(options.ResourceVersion, listing)
	switch {
	case err == nil:
		return stream, nil
	case !listing:
		return nil, d.fail("watching", err)
	case errors.Is(err, errSilent):
		d.scope.unstreamed = true
		return nil, d.fail("listing", err)
	}
	return nil, ErrRelist
}

func (d *dynamicClient) markListed() {
	if !d.listed {
		d.listed = true
		d.observer.Listed()
	}
}

// fail ends the client, and returns an error that the informer does not retry.
func (d *dynamicClient) fail(doing string, err error) error {
	if d.listed && isExpired(err) {
		err = ErrRelist
	}
	d.end(fmt.Errorf("%s %s: %w", doing, d.scope.typ, err))
	return ErrRelist
}
