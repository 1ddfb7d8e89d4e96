package main

import (
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// observer notes when a watch first shows each object changed, being deleted
// and gone. It is the one clock for tend and for every baseline.
type observer struct {
	stop func()

	mu                    sync.Mutex
	changed, marked, gone moments
}

// moments has a time for each object's name.
type moments map[string]time.Time

func (c *cluster) observe(resource schema.GroupVersionResource, namespace string) *observer {
	client := must(metadata.NewForConfig(c.Admin.Config)).Resource(resource).Namespace(namespace)
	now := must(client.List(ctx, metav1.ListOptions{Limit: 1})).ResourceVersion
	events := must(watchtools.NewRetryWatcherWithContext(ctx, now, &cache.ListWatch{WatchFuncWithContext: client.Watch}))
	o := &observer{stop: sync.OnceFunc(events.Stop), changed: moments{}, marked: moments{}, gone: moments{}}
	c.later(o.stop)
	go func() {
		for event := range events.ResultChan() {
			if obj, ok := event.Object.(*metav1.PartialObjectMetadata); ok {
				o.note(event.Type, obj, time.Now())
			}
		}
	}()
	return o
}

func (o *observer) note(event watch.EventType, obj *metav1.PartialObjectMetadata, now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	first := func(m moments, happened bool) {
		if happened && m[obj.Name].IsZero() {
			m[obj.Name] = now
		}
	}
	first(o.changed, event == watch.Modified)
	first(o.marked, event == watch.Deleted || obj.DeletionTimestamp != nil)
	first(o.gone, event == watch.Deleted)
}

// await waits until the work of p has filled one of the observer's maps to count, and returns a copy.
func (o *observer) await(p *process, m moments, count int) (seen moments) {
	p.await("all objects are dealt with", func() bool {
		o.mu.Lock()
		defer o.mu.Unlock()
		if len(m) >= count {
			seen = maps.Clone(m)
		}
		return seen != nil
	})
	if len(seen) != count {
		p.failf("%d objects were touched, not %d", len(seen), count)
	}
	return seen
}

func (m moments) first() time.Time {
	return slices.MinFunc(slices.Collect(maps.Values(m)), time.Time.Compare)
}

func (m moments) last() time.Time {
	return slices.MaxFunc(slices.Collect(maps.Values(m)), time.Time.Compare)
}
