package cluster

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

func TestEveryClientTakesAnotherIdentity(t *testing.T) {
	t.Parallel()
	ctx, namespace, all := t.Context(), cluster.Namespace(t, "identity"), metav1.ListOptions{}
	own, err := NewClients(cluster.Admin.Config)
	check(t, err)
	other, err := own.With(func(config *rest.Config) { config.Impersonate.UserName = "nobody" })
	check(t, err)
	failure := func(_ any, err error) error { return err }
	for name, list := range map[string]func(*Clients) error{
		"Reader": func(c *Clients) error {
			return failure(c.Reader.List(ctx, Source{Type: configMaps, Namespaces: []string{namespace}, Fields: keeping("data")}))
		},
		"JSON": func(c *Clients) error { return c.JSON.Get().AbsPath("/api/v1/namespaces").Do(ctx).Error() },
		"Dynamic": func(c *Clients) error {
			return failure(c.Dynamic.Resource(configMaps.GroupVersionResource).List(ctx, all))
		},
		"Metadata": func(c *Clients) error {
			return failure(c.Metadata.Resource(configMaps.GroupVersionResource).List(ctx, all))
		},
		"Core":         func(c *Clients) error { return failure(c.Core.ConfigMaps(namespace).List(ctx, all)) },
		"Apps":         func(c *Clients) error { return failure(c.Apps.Deployments(namespace).List(ctx, all)) },
		"Coordination": func(c *Clients) error { return failure(c.Coordination.Leases(namespace).List(ctx, all)) },
	} {
		if ours, theirs := list(own), list(other); ours != nil || !apierrors.IsForbidden(theirs) {
			t.Errorf("%s: the first identity got %v, and the other %v", name, ours, theirs)
		}
	}
}
