package index

import (
	"sync"

	"github.com/kubetend/tend/engine/internal/kube"
)

// Changes collects the objects that have concerned a subscribed query. The zero value is ready, and safe for concurrent use.
type Changes struct {
	mu   sync.Mutex
	keys map[kube.Key]bool
}

// Add notes an object.
func (c *Changes) Add(key kube.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.keys == nil {
		c.keys = map[kube.Key]bool{}
	}
	c.keys[key] = true
}

// Take returns those since it was last called.
func (c *Changes) Take() (keys map[kube.Key]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	keys, c.keys = c.keys, nil
	return keys
}
