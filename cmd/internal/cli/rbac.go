package cli

import (
	"cmp"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/engine"
	"github.com/kubetend/tend/rules/rbac"
)

func newRBACCommand(g *globals) *cobra.Command {
	var source ruleFlags
	var ruleSets bool
	cmd := &cobra.Command{
		Use:   "rbac",
		Short: "Print the least permissions that the rules need",
		Long: `Print the least permissions that the rules need, as manifests. No cluster is needed.

  ClusterRole INSTANCE   what the rules read and change. With -n, a Role of that
                         name in each namespace instead; a Role reaches no
                         cluster-scoped type but its own Namespace.
  Role INSTANCE-state    in the state namespace: the Lease, the state ConfigMap,
                         Events, and the Jobs of steps that name no namespace.
  Role INSTANCE-rules    with --configmap: reading those ConfigMaps.

Bind each to the account that tend runs as. Without --state-namespace the state
Role has no namespace, and takes the one that you apply it in.

For a RuleSet it prints the ServiceAccount tend-ruleset, its Role and the binding.

A dry-run rule gets the permissions of a live one. A status write to a custom
type is allowed with and without the subresource, and the plural of a custom
kind under create is guessed; validate --cluster checks the guess.`,
		Example: `  tend rbac -f rules.yaml --state-namespace tend | kubectl apply -f -
  tend rbac -f rules.yaml --state-namespace tend -n team-a -n team-b`,
		Args: noPathArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			set, err := source.load(cmd, g)
			if err != nil {
				return err
			}
			if set.Team != nil {
				return printTeamAccount(cmd.OutOrStdout(), set, g.stateNamespace)
			}
			var hosting []rbac.Permission
			if ruleSets {
				hosting = rbac.HostRuleSets(g.namespaces)
			}
			origin, err := source.origin(cmd)
			if err != nil {
				return err
			}
			roles := rolesFor(g.instance, slices.Concat(
				rbac.Permissions(set, g.instance, g.stateNamespace, g.namespaces), rbac.ReadNamespaces(g.namespaces), forRuleSets(g, origin), hosting))
			roles = append(roles, readingRoles(g.instance, origin.ConfigMaps)...)
			return printRoles(cmd.OutOrStdout(), roles)
		},
	}
	source.register(cmd)
	cmd.Flags().BoolVar(&ruleSets, "rulesets", false, "add what run --rulesets needs")
	return cmd
}

// forRuleSets is what rules from ConfigMaps need in the state namespace: storing the last good ones, and finding the selected ones.
func forRuleSets(g *globals, origin engine.Origin) (needed []rbac.Permission) {
	grant := func(name string, verbs ...string) {
		for _, verb := range verbs {
			needed = append(needed, rbac.Permission{Namespace: g.stateNamespace, State: true, Resource: "configmaps", Name: name, Verb: verb})
		}
	}
	if len(origin.ConfigMaps) > 0 || origin.Selector != nil {
		grant(g.instance+"-last-good", "get", "update")
	}
	if origin.Selector != nil {
		grant("", "list", "watch")
	}
	return needed
}

// readingRoles has a Role for each namespace that holds some of the ConfigMaps.
func readingRoles(instance string, configMaps []types.NamespacedName) (roles []role) {
	byNamespace := map[string][]rbac.Permission{}
	for _, from := range configMaps {
		for _, verb := range []string{"get", "list", "watch"} {
			byNamespace[from.Namespace] = append(byNamespace[from.Namespace], rbac.Permission{Resource: "configmaps", Name: from.Name, Verb: verb})
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		roles = append(roles, newRole("Role", namespace, instance+"-rules", byNamespace[namespace]))
	}
	return roles
}

// role is a Role or ClusterRole, laid out as people write them.
type role struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Metadata   struct {
		Name      string `yaml:"name"`
		Namespace string `yaml:"namespace,omitempty"`
	} `yaml:"metadata"`
	Rules []policyRule `yaml:"rules"`
}

type policyRule struct {
	APIGroups     []string `yaml:"apiGroups,flow"`
	Resources     []string `yaml:"resources,flow"`
	ResourceNames []string `yaml:"resourceNames,flow,omitempty"`
	Verbs         []string `yaml:"verbs,flow"`
}

func (r policyRule) differsOnlyInNames(other policyRule) bool {
	return r.ResourceNames != nil && other.ResourceNames != nil &&
		slices.Equal(r.APIGroups, other.APIGroups) && slices.Equal(r.Resources, other.Resources) && slices.Equal(r.Verbs, other.Verbs)
}

func rolesFor(instance string, permissions []rbac.Permission) []role {
	var state []rbac.Permission
	byNamespace := map[string][]rbac.Permission{}
	for _, p := range permissions {
		if p.State {
			state = append(state, p)
		} else {
			byNamespace[p.Namespace] = append(byNamespace[p.Namespace], p)
		}
	}
	var roles []role
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		kind := "Role"
		if namespace == "" {
			kind = "ClusterRole"
		}
		roles = append(roles, newRole(kind, namespace, instance, byNamespace[namespace]))
	}
	return append(roles, newRole("Role", state[0].Namespace, instance+"-state", state))
}

var verbOrder = []string{"get", "list", "watch", "create", "update", "patch", "delete"}

func newRole(kind, namespace, name string, permissions []rbac.Permission) role {
	type object struct{ group, resource, name string }
	verbs := map[object][]string{}
	for _, p := range permissions {
		on := object{p.Group, path.Join(p.Resource, p.Subresource), p.Name}
		verbs[on] = append(verbs[on], p.Verb)
	}
	r := role{APIVersion: "rbac.authorization.k8s.io/v1", Kind: kind}
	r.Metadata.Name, r.Metadata.Namespace = name, namespace
	for _, on := range slices.SortedFunc(maps.Keys(verbs), func(a, b object) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.resource, b.resource), cmp.Compare(a.name, b.name))
	}) {
		rule := policyRule{APIGroups: []string{on.group}, Resources: []string{on.resource}, Verbs: slices.Compact(slices.Sorted(slices.Values(verbs[on])))}
		slices.SortFunc(rule.Verbs, func(a, b string) int { return slices.Index(verbOrder, a) - slices.Index(verbOrder, b) })
		if on.name != "" {
			rule.ResourceNames = []string{on.name}
		}
		if last := len(r.Rules) - 1; last >= 0 && r.Rules[last].differsOnlyInNames(rule) {
			r.Rules[last].ResourceNames = append(r.Rules[last].ResourceNames, on.name)
		} else {
			r.Rules = append(r.Rules, rule)
		}
	}
	return r
}

func printRoles(to io.Writer, roles []role) error {
	encoder := yaml.NewEncoder(to)
	encoder.SetIndent(2)
	for _, r := range roles {
		if err := encoder.Encode(r); err != nil {
			return err
		}
	}
	return encoder.Close()
}
