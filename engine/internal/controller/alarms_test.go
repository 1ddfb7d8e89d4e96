package controller

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"k8s.io/utils/clock"

	"github.com/kubetend/tend/engine/internal/kube"
)

func TestADeadlineDoesNotWaitForThoseOfAnotherRule(t *testing.T) {
	now, q := time.Unix(1000, 0), newQueue(nil)
	defer q.shutDown()
	var rung []string
	a := newAlarms(clock.RealClock{}, func() time.Time { return now }, func(rule string, key kube.Key) {
		rung = append(rung, key.Name)
		q.addFor(rule, key, due)
	})
	for i := range 100 {
		a.set("many", kube.Key{Name: strconv.Itoa(i)}, now.Add(-time.Second))
	}
	a.set("few", kube.Key{Name: "now"}, now)
	a.set("few", kube.Key{Name: "later"}, now.Add(time.Millisecond))
	if sleep := a.ringDue(); sleep != time.Millisecond || len(rung) != 101 || slices.Index(rung, "now") != 1 {
		t.Fatalf("rang %v, and sleeps for %v", rung, sleep)
	}
	now = now.Add(time.Millisecond)
	a.ringDue()
	var visited []string
	for range 102 {
		key, _, _ := q.get()
		visited = append(visited, key.Name)
		q.done(key)
	}
	if visited[1] != "now" || visited[3] != "later" || !q.idle() {
		t.Errorf("visited %v", visited)
	}
}
