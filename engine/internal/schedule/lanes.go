package schedule

import "github.com/kubetend/tend/engine/internal/kube"

// lanes is the queue as the workqueue's storage.
type lanes Queue

func (l *lanes) Push(key kube.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.tickets[key]
	if current, queued := l.laneOf[key]; !queued || current < t.priority {
		l.laneOf[key] = t.priority
		l.lanes[t.priority].push(t.flow, key)
	}
}

func (l *lanes) Touch(key kube.Key) { l.Push(key) }

func (l *lanes) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.laneOf)
}

// Pop is called only while Len is positive.
func (l *lanes) Pop() kube.Key {
	l.mu.Lock()
	defer l.mu.Unlock()
	for p := priorities - 1; ; p-- {
		for len(l.lanes[p].turns) > 0 {
			key := l.lanes[p].pop()
			if current, queued := l.laneOf[key]; queued && current == p {
				delete(l.laneOf, key)
				return key
			}
		}
	}
}

// lane has the keys of one priority. It serves flows in turn, and each flow's keys in order.
type lane struct {
	byFlow map[string][]kube.Key
	turns  []string
}

func (l *lane) push(flow string, key kube.Key) {
	if l.byFlow == nil {
		l.byFlow = map[string][]kube.Key{}
	}
	if len(l.byFlow[flow]) == 0 {
		l.turns = append(l.turns, flow)
	}
	l.byFlow[flow] = append(l.byFlow[flow], key)
}

func (l *lane) pop() kube.Key {
	flow := shift(&l.turns)
	keys := l.byFlow[flow]
	key := shift(&keys)
	l.byFlow[flow] = keys
	if len(keys) > 0 {
		l.turns = append(l.turns, flow)
	} else {
		delete(l.byFlow, flow)
	}
	return key
}

// shift takes the first element, and lets go of the array once it is empty.
func shift[T any](list *[]T) T {
	first := (*list)[0]
	*list = (*list)[1:]
	if len(*list) == 0 {
		*list = nil
	}
	return first
}
