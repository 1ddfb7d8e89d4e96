// Package engine runs rules against a cluster.
package engine

import (
	"io"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/engine/internal/cluster"
)

// Cluster is an API server and one instance's place in it.
type Cluster = cluster.Cluster

// Origin is where rules come from: Paths, in which "-" is Stdin, make one rule set, and so does each ConfigMap.
type Origin struct {
	Paths     []string
	Stdin     io.Reader
	ConfigMap types.NamespacedName
	// ConfigMaps are further ones. Selector, if set, adds those of the state namespace that it matches.
	ConfigMaps []types.NamespacedName
	Selector   labels.Selector
}
