package history

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubetend/tend/rules/rbac"
)

// Remove deletes an instance's history. A ConfigMap that only has the name of a page stays.
func Remove(ctx context.Context, configMaps typedcore.ConfigMapInterface, instance string) error {
	for _, name := range rbac.HistoryNames(instance) {
		stored, err := configMaps.Get(ctx, name, metav1.GetOptions{})
		if err == nil && stored.Labels[instanceLabel] == instance {
			err = configMaps.Delete(ctx, name, *metav1.NewRVDeletionPrecondition(stored.ResourceVersion))
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}
