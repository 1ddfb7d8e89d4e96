package release

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CalledOff reports whether the marker, a ConfigMap of the state namespace, exists. The chart's
// marker exists only where its hooks were applied as ordinary objects. An empty name is no marker.
func (r *Releaser) CalledOff(ctx context.Context, marker string) (bool, error) {
	if marker == "" {
		return false, nil
	}
	_, err := r.clients.Core.ConfigMaps(r.namespace).Get(ctx, marker, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("cannot tell whether an upgrade or an uninstall is under way: %w", err)
	}
	r.done("did nothing: the ConfigMap %s/%s exists, so no upgrade or uninstall is waiting for this", r.namespace, marker)
	return true, nil
}
