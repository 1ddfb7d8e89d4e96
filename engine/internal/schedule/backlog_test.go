package schedule

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"k8s.io/utils/clock"

	"github.com/kubetend/tend/engine/internal/kube"
)

func TestBacklogPassesThroughAWindowAndLosesNoKey(t *testing.T) {
	q := New(Config{Workers: 1, Clock: clock.RealClock{}, Now: time.Now})
	defer q.ShutDown()
	const count = 4 * window
	batch := func(from int) (keys []kube.Key) {
		for i := from; i < count; i++ {
			keys = append(keys, kube.Key{Type: kube.Jobs, Name: fmt.Sprintf("%06d", i)})
		}
		return keys
	}
	began := time.Now()
	q.AddAll(batch(0))
	if q.keys.Len() != window {
		t.Fatalf("the workqueue has %d keys, want %d", q.keys.Len(), window)
	}
	q.AddAll(batch(window))
	for _, want := range batch(0) {
		if q.Idle() || q.keys.Len() == 0 {
			t.Fatalf("the queue ran dry before %s", want)
		}
		item, _ := q.Get()
		if item.Key != want || item.Asked.Before(began) {
			t.Fatalf("got %s asked at %v, want %s", item.Key, item.Asked, want)
		}
		q.Done(&item)
	}
	if !q.Idle() {
		t.Error("a key that was added twice is still queued")
	}
}

func TestBacklogsAddedAtOnceLoseNoKey(t *testing.T) {
	q := New(Config{Workers: 1, Clock: clock.RealClock{}, Now: time.Now})
	defer q.ShutDown()
	var batches [3][]kube.Key
	for i := range 6 * window {
		batches[i%3] = append(batches[i%3], kube.Key{Type: kube.Jobs, Name: fmt.Sprint(i)})
	}
	q.AddAll(batches[0])
	var adders sync.WaitGroup
	for _, batch := range batches[1:] {
		adders.Go(func() { q.AddAll(batch) })
	}
	adders.Wait()
	if queued := q.keys.Len() + len(q.backlog.keys); queued != 6*window {
		t.Errorf("%d of %d keys are queued", queued, 6*window)
	}
}
