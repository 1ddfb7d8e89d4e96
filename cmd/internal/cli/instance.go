package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/engine"
	"github.com/kubetend/tend/rules"
)

var errSeveralInstances = errors.New("there are several instances")

// findInstance is the cluster of a command that is about a running instance. If the defaults name none, it takes the only one that fits the flags.
func (g *globals) findInstance(cmd *cobra.Command) (engine.Cluster, error) {
	cluster, err := g.cluster()
	want := types.NamespacedName{Namespace: g.stateNamespace}
	if cmd.Flags().Changed("instance") || g.instance == rules.RuleSetInstance {
		want.Name = g.instance
	}
	if err != nil || want.Name != "" && want.Namespace != "" {
		return cluster, err
	}
	found, err := engine.FindInstances(cmd.Context(), cluster, want)
	if err != nil || len(found) == 0 {
		return cluster, err
	}
	if len(found) > 1 {
		choices := ""
		for _, one := range found {
			choices += fmt.Sprintf("\n  --state-namespace %s --instance %s", one.Namespace, one.Name)
		}
		return cluster, fmt.Errorf("%w; name one:%s", errSeveralInstances, choices)
	}
	cluster.StateNamespace, cluster.Instance = found[0].Namespace, found[0].Name
	cmd.PrintErrf("Using the instance %s in the namespace %s.\n", cluster.Instance, cluster.StateNamespace)
	return cluster, nil
}
