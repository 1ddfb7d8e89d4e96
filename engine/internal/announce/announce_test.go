package announce

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
)

var counted = regexp.MustCompile(`^(This and )?(\d+) `)

// drain removes objects at a rate, and returns the Events sent and how many objects they account for.
func drain(objects, namespaces, perSecond int) (events []News, accounted int) {
	q, start := NewQueue(kube.Key{Name: "home"}), time.Unix(0, 0)
	added, length := 0, time.Duration(objects/perSecond)*time.Second+time.Minute
	for at := time.Duration(0); at < length; at += Interval {
		for ; added < objects && time.Duration(added)*time.Second/time.Duration(perSecond) <= at; added++ {
			about := kube.Key{Namespace: fmt.Sprint(added % namespaces), Name: fmt.Sprint(added)}
			q.Add(News{About: about, Rule: "r", Event: change.Event{Reason: "Deleted", Message: "gone"}}, start.Add(at))
		}
		if news, ok := q.Next(start.Add(at)); ok {
			events = append(events, news)
		}
	}
	for _, news := range events {
		parts := counted.FindStringSubmatch(news.Message)
		if parts == nil || parts[1] != "" {
			accounted++
		}
		if parts != nil {
			more, _ := strconv.Atoi(parts[2]) // It is digits.
			accounted += more
		}
	}
	return events, accounted
}

func TestEachOfFewRemovalsGetsItsEvent(t *testing.T) {
	for _, c := range [][2]int{{40, 1000}, {2000, 4}} {
		if events, _ := drain(c[0], 3, c[1]); len(events) != c[0] {
			t.Errorf("%d removals at %d a second get %d Events", c[0], c[1], len(events))
		}
	}
}

func TestADrainAddsFewRequestsAndCountsEveryObject(t *testing.T) {
	for _, namespaces := range []int{1, 5000} {
		for _, perSecond := range []int{50, 500, 5000} {
			if events, accounted := drain(20_000, namespaces, perSecond); len(events) > 320 || accounted != 20_000 {
				t.Errorf("in %d namespaces at %d a second: %d Events, for %d objects", namespaces, perSecond, len(events), accounted)
			}
		}
	}
}
