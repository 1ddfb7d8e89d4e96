package statestore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// ErrMissing says that an instance has no state ConfigMap.
var ErrMissing = errors.New("does not exist")

// Client reads and writes the state ConfigMap of one instance.
type Client struct {
	Key        kube.Key
	configMaps typedcore.ConfigMapInterface
}

// NewClient returns the Client of the instance whose state is in namespace.
func NewClient(clients *cluster.Clients, instance, namespace string) Client {
	return Client{kube.Key{Type: cache.ConfigMaps, Namespace: namespace, Name: state.ConfigMapName(instance)}, clients.Core.ConfigMaps(namespace)}
}

func (c Client) String() string { return "the state ConfigMap " + c.Key.Namespace + "/" + c.Key.Name }

// Get returns an empty Record with every error.
func (c Client) Get(ctx context.Context) (Record, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	r := Record{Data: map[string]string{}, stored: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: c.Key.Name}}}
	stored, err := c.configMaps.Get(ctx, c.Key.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return r, fmt.Errorf("%s %w; check --instance and --state-namespace (a dry run stores no status)", c, ErrMissing)
	case err != nil:
		return r, fmt.Errorf("reading %s: %w", c, err)
	}
	r.stored = stored
	maps.Copy(r.Data, stored.Data)
	return r, nil
}

// Update has edit change the Data of the latest Record, and stores the result if it differs. It creates nothing.
func (c Client) Update(ctx context.Context, edit func(Record) error) error {
	return retry.RetryOnConflict(wait.Backoff{Steps: 20, Duration: 20 * time.Millisecond, Jitter: 2}, func() error {
		r, err := c.Get(ctx)
		if err != nil {
			return err
		}
		if err := edit(r); err != nil || maps.Equal(r.Data, r.stored.Data) {
			return err
		}
		if _, err := c.put(ctx, r); err != nil {
			return fmt.Errorf("updating %s: %w", c, err)
		}
		return nil
	})
}

// Delete removes the ConfigMap, unless it holds no state and so is somebody else's.
func (c Client) Delete(ctx context.Context) error {
	r, err := c.Get(ctx)
	if errors.Is(err, ErrMissing) {
		return nil
	} else if err != nil || r.Data[state.StateKey] == "" {
		return err
	}
	return c.configMaps.Delete(ctx, c.Key.Name, *metav1.NewRVDeletionPrecondition(r.stored.ResourceVersion))
}

func (c Client) put(ctx context.Context, r Record) (*corev1.ConfigMap, error) {
	r.stored.Data = r.Data
	if r.stored.UID == "" {
		return c.configMaps.Create(ctx, r.stored, metav1.CreateOptions{})
	}
	return c.configMaps.Update(ctx, r.stored, metav1.UpdateOptions{})
}

// Record is the state ConfigMap as it was read. The zero value reads as an empty one.
type Record struct {
	Data   map[string]string
	stored *corev1.ConfigMap
}

// State is what the instance must remember to leave nothing behind.
func (r Record) State() (state.State, error) {
	return state.Decode[state.State](r.Data[state.StateKey])
}

// Status is what the leader last reported.
func (r Record) Status() (state.Status, error) {
	return state.Decode[state.Status](r.Data[state.StatusKey])
}

// DryTimers only make dry rules report rightly, so damage to them is passed over.
func (r Record) DryTimers() state.DryTimers {
	timers, _ := state.Decode[state.DryTimers](r.Data[state.DryTimersKey])
	return timers
}

// Ledger returns a new ledger with the stored halts, pauses and approvals.
func (r Record) Ledger(now time.Time) *holds.Ledger {
	ledger := &holds.Ledger{HasHistory: r.Data[state.StateKey] != ""}
	ledger.Request(r.Data[state.RequestsKey])
	_ = ledger.Restore(r.Data[state.HoldsKey], now) // What cannot be read halts the rules, with that as the reason.
	return ledger
}
