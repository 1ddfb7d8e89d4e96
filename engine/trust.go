package engine

import (
	"context"
	"errors"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// stateNamespaceLabel is on the chart's ClusterRoles, which no team can write.
const stateNamespaceLabel = "kubetend.io/state-namespace"

// writer returns the clients that may create what the archive holds. Whoever may write Secrets in a namespace
// can forge an archive there under any instance's name, so nothing in that namespace can vouch for it.
func (o RestoreOptions) writer(ctx context.Context, own *cluster.Clients, catalog kube.Catalog) (*cluster.Clients, error) {
	if o.Cluster.Instance == rules.RuleSetInstance {
		if o.TrustArchive {
			return nil, errors.New("a team's archive is always restored as its ServiceAccount " + rules.RuleSetAccount + ": leave out --trust-archive")
		}
		return own.AsTeam(o.Cluster.StateNamespace)
	}
	_, err := catalog.ResolveKind(rules.RuleSetAPIVersion, rules.RuleSetKind)
	hasTeams := !errors.Is(err, kube.ErrNotInstalled)
	if o.TrustArchive || !hasTeams && !o.Guessed || isInstalledIn(ctx, own, o.Cluster.StateNamespace) {
		return own, nil
	}
	consent := "--state-namespace " + o.Cluster.StateNamespace
	if hasTeams {
		consent = "--trust-archive"
	}
	doubt := fmt.Errorf("whoever may write Secrets in %s can have forged this archive, and no ClusterRole that you may list shows that tend is installed there; "+
		"to lend them your rights, pass %s", o.Cluster.StateNamespace, consent)
	if o.DryRun {
		o.Warn(doubt)
		return own, nil
	}
	return nil, fmt.Errorf("nothing was restored: %w", doubt)
}

func isInstalledIn(ctx context.Context, clients *cluster.Clients, namespace string) bool {
	roles, err := clients.Metadata.Resource(rbacv1.SchemeGroupVersion.WithResource("clusterroles")).
		List(ctx, metav1.ListOptions{LabelSelector: labels.Set{stateNamespaceLabel: namespace}.String()})
	return err == nil && len(roles.Items) > 0
}
