package cluster

import (
	"context"
	"errors"
	"sync"

	"github.com/kubetend/tend/engine/internal/kube"
)

// ErrOverBudget ends an informer whose objects do not fit the Budget.
var ErrOverBudget = errors.New("the cached objects exceed their budget")

// perInformer is what one weighs without objects: its goroutines, its buffers and its tables.
const perInformer = 96 << 10

// Budget bounds what all informers of a Client hold. Objects count as they arrive, so a list that is too long is never held whole.
type Budget struct {
	Bytes int
	// Exceeded is called on an informer's goroutine, and must not block.
	Exceeded func()
	// Grown is told of each change of the total in the same way. The informer ends unless it allows that.
	Grown func(bytes int) bool

	mu    sync.Mutex
	total int
	held  map[*dynamicClient]int
}

// exchange notes that an informer holds one object in place of another. Either may be nil.
func (b *Budget) exchange(d *dynamicClient, old, current kube.Object) {
	growth := weight(map[string]any(current)) - weight(map[string]any(old))
	b.mu.Lock()
	defer b.mu.Unlock()
	if d.ctx.Err() != nil {
		return
	}
	if b.held == nil {
		b.held = map[*dynamicClient]int{}
	}
	if _, known := b.held[d]; !known {
		growth += perInformer
		context.AfterFunc(d.ctx, func() { b.release(d) })
	}
	b.held[d] += growth
	b.total += growth
	allowed := b.Grown(growth)
	if b.total > b.Bytes {
		b.Exceeded()
	}
	if b.total > b.Bytes || !allowed {
		d.end(ErrOverBudget)
	}
}

func (b *Budget) release(d *dynamicClient) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.total -= b.held[d]
	b.Grown(-b.held[d])
	delete(b.held, d)
}

// weight estimates the memory of a decoded value.
func weight(value any) (bytes int) {
	const perValue = 32
	switch value := value.(type) {
	case string:
		return len(value)
	case []any:
		for _, element := range value {
			bytes += perValue + weight(element)
		}
	case map[string]any:
		for key, element := range value {
			bytes += 2*perValue + len(key) + weight(element)
		}
	}
	return bytes
}
