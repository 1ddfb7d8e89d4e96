// Package engine runs rules against a cluster.
package engine

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/controller"
	"github.com/kubetend/tend/engine/internal/release"
	"github.com/kubetend/tend/engine/internal/source"
	"github.com/kubetend/tend/rules"
)

type (
	// Cluster is an API server and one instance's place in it.
	Cluster = cluster.Cluster
	// Origin is where rules come from.
	Origin = source.Origin
	// Options configure Run.
	Options = controller.Options
	// ReleaseOptions say what Release does.
	ReleaseOptions = release.Options
	// Upgrade is how the controller is about to run.
	Upgrade = release.Upgrade
)

// Run is the controller. It returns nil once ctx has ended, and an error if it cannot start.
func Run(ctx context.Context, o Options) error { return controller.Run(ctx, o) }

// Release removes an instance's recorded finalizers and its annotations from their objects.
func Release(ctx context.Context, o ReleaseOptions) error { return release.Run(ctx, o) }

// ReadConfigMaps returns the rules files in an origin's ConfigMaps, and the names of those.
func ReadConfigMaps(ctx context.Context, c Cluster, origin Origin) (files []rules.Source, names []types.NamespacedName, err error) {
	clients, err := cluster.NewClients(c.Config)
	if err != nil {
		return nil, nil, err
	}
	texts, err := origin.ReadConfigMaps(ctx, clients.Reader, c.StateNamespace)
	for _, text := range texts {
		if text.Err != nil {
			return nil, nil, text.Err
		}
		files, names = append(files, text.Files...), append(names, types.NamespacedName{Namespace: text.Object.Namespace, Name: text.Object.Name})
	}
	return files, names, err
}
