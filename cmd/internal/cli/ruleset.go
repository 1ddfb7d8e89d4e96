package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/rbac"
)

// enterTeam points the global flags at the instance that runs a RuleSet.
func (g *globals) enterTeam(team *rules.Team) error {
	named := slices.Concat([]string{team.Namespace, g.stateNamespace}, g.namespaces)
	namespace := cmp.Or(named...)
	if other := slices.IndexFunc(named, func(name string) bool { return name != "" && name != namespace }); other >= 0 {
		return fmt.Errorf("a RuleSet covers only its own namespace, %s, not %s", namespace, named[other])
	}
	if namespace == "" {
		cluster, err := g.cluster()
		if err != nil {
			return errors.New("the RuleSet has no metadata.namespace: pass -n")
		}
		namespace = cluster.StateNamespace
	}
	g.instance, g.stateNamespace, g.namespaces = rules.RuleSetInstance, namespace, []string{namespace}
	return nil
}

// printTeamAccount prints the account that a namespace's RuleSets act as, its Role and the binding.
func printTeamAccount(to io.Writer, set *rules.Set, namespace string) error {
	scope := []string{namespace}
	permissions := slices.Concat(rbac.Permissions(set, rules.RuleSetInstance, namespace, scope), rbac.ReadNamespaces(scope))
	if err := printRoles(to, []role{newRole("Role", namespace, rules.RuleSetAccount, permissions)}); err != nil {
		return err
	}
	_, err := fmt.Fprintf(to, `---
apiVersion: v1
kind: ServiceAccount
metadata: {name: %[1]s, namespace: %[2]q}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]s, namespace: %[2]q}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}
subjects:
  - {kind: ServiceAccount, name: %[1]s, namespace: %[2]q}
`, rules.RuleSetAccount, namespace)
	return err
}
