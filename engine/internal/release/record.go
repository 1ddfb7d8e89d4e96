package release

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
	"k8s.io/client-go/util/retry"

	"github.com/kubetend/tend/engine/internal/state"
)

var (
	errNoState = errors.New("does not exist")

	untilNoConflict = wait.Backoff{Steps: 12, Duration: 5 * time.Millisecond, Factor: 1.5, Jitter: 0.5}
)

// record is the state ConfigMap, decoded.
type record struct {
	state.State
	drain  state.Drain
	stored *corev1.ConfigMap
}

func (r *Releaser) read(ctx context.Context) (*record, error) {
	name := state.ConfigMapName(r.instance)
	stored, err := r.clients.Core.ConfigMaps(r.namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the state ConfigMap %s/%s %w; check --instance and --state-namespace", r.namespace, name, errNoState)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the state ConfigMap %s/%s: %w", r.namespace, name, err)
	}
	current := &record{stored: stored}
	if current.State, err = state.Decode[state.State](stored.Data[state.StateKey]); err != nil {
		return nil, fmt.Errorf("the state ConfigMap %s/%s %w", r.namespace, name, err)
	}
	// A request that cannot be read is in force for nobody.
	current.drain, _ = state.Decode[state.Drain](stored.Data[state.DrainKey])
	return current, nil
}

// update applies change to the latest record, and stores the result if it differs.
func (r *Releaser) update(ctx context.Context, change func(*record)) error {
	return retry.RetryOnConflict(untilNoConflict, func() error {
		current, err := r.read(ctx)
		if err != nil {
			return err
		}
		before := state.Encode(current.State)
		change(current)

		data := map[string]string{}
		maps.Copy(data, current.stored.Data)
		if after := state.Encode(current.State); after != before {
			data[state.StateKey] = after
		}
		delete(data, state.DrainKey)
		if len(current.drain.Finalizers) > 0 {
			data[state.DrainKey] = state.Encode(current.drain)
		}
		if maps.Equal(data, current.stored.Data) {
			return nil
		}
		current.stored.Data = data
		if _, err := r.clients.Core.ConfigMaps(r.namespace).Update(ctx, current.stored, metav1.UpdateOptions{}); err != nil {
			return fmt.Errorf("updating the state ConfigMap: %w", err)
		}
		return nil
	})
}
