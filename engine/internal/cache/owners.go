package cache

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
)

// Manager runs each informer for as long as it has an owner. It belongs to one goroutine.
type Manager struct {
	client  *cluster.Client
	running []*owned
}

type owned struct {
	informer *Informer
	// claims is replaced and never changed, because the informer's goroutines read it.
	claims atomic.Pointer[[]claim]
}

type claim struct {
	owner any
	Handler
}

// NewManager returns a Manager with no informers.
func NewManager(client *cluster.Client) *Manager { return &Manager{client: client} }

// Acquire returns an informer of the source, and tells handler of its changes until the owner is released.
// It shares a running informer only if that keeps every field: one trimmed for others would show fields as absent.
func (m *Manager) Acquire(owner any, source cluster.Source, handler Handler) *Informer {
	for _, o := range m.running {
		has := o.informer.Source()
		if has.Type == source.Type && has.Name == source.Name && has.Labels == source.Labels &&
			slices.Equal(has.Namespaces, source.Namespaces) && has.Fields.Covers(source.Fields) && (!has.Packed || source.Packed) &&
			(has.Narrowing.ID == "" || has.Narrowing.ID == source.Narrowing.ID) {
			o.claims.Store(new(append(slices.Clone(*o.claims.Load()), claim{owner, handler})))
			return o.informer
		}
	}
	o := &owned{}
	o.claims.Store(&[]claim{{owner, handler}})
	o.informer = Start(context.Background(), m.client, source, Handler{Changed: o.changed, Health: o.health})
	m.running = append(m.running, o)
	return o.informer
}

// Release stops the informers that only this owner had.
func (m *Manager) Release(owner any) {
	m.running = slices.DeleteFunc(m.running, func(o *owned) bool {
		left := slices.DeleteFunc(slices.Clone(*o.claims.Load()), func(c claim) bool { return c.owner == owner })
		o.claims.Store(&left)
		if len(left) == 0 {
			o.informer.Stop()
		}
		return len(left) == 0
	})
}

// Close stops every informer.
func (m *Manager) Close() {
	for _, o := range m.running {
		o.informer.Stop()
	}
}

func (o *owned) changed(old, current kube.Object) {
	for _, c := range *o.claims.Load() {
		if c.Changed != nil {
			c.Changed(old, current)
		}
	}
}

func (o *owned) health() {
	for _, c := range *o.claims.Load() {
		if c.Health != nil {
			c.Health()
		}
	}
}
