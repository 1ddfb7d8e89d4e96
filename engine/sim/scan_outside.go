package sim

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/rules/expr"
)

// outside is the whole cluster, in which a scan of some namespaces looks for the users of what seems unused.
type outside struct {
	scanned []string
	cluster *memory.Cluster
	types   []*kube.Type
}

// lookOutside drops what an object elsewhere names, and leaves unverified what it cannot rule out.
func (sc *scanner) lookOutside(ctx context.Context) error {
	result := sc.result
	seemsUnused := func(f Finding) bool { return f.Searched }
	if len(sc.Cluster.Namespaces) == 0 || !slices.ContainsFunc(slices.Concat(result.Findings, result.Unverified), seemsUnused) {
		return nil
	}
	o, err := sc.readOutside(ctx)
	if err != nil {
		return err
	}
	used := func(f Finding) bool { return f.Searched && o.names(ctx, f.key) }
	result.Unverified = slices.DeleteFunc(result.Unverified, used)
	result.Findings = slices.DeleteFunc(result.Findings, func(f Finding) bool {
		if !f.Searched {
			return false
		}
		isUsed, d := used(f), o.doubt(ctx, f.key)
		if d != nil && !isUsed {
			f.Reason = d.String()
			result.Unverified = append(result.Unverified, f)
		}
		sc.found[f.key] = d == nil && !isUsed
		return !sc.found[f.key]
	})
	return nil
}

func (sc *scanner) readOutside(ctx context.Context) (*outside, error) {
	whole := &snapshot{Input: sc.Input, origin: sc.origin, program: sc.program, cluster: memory.NewCluster(sc.Now), readsMore: true}
	whole.Cluster.Namespaces = nil
	o, needed := &outside{sc.Cluster.Namespaces, whole.cluster, whole.everyType()}, needs{}
	for _, t := range o.types {
		needed[t] = &expr.Fields{}
		needed[t].Merge(index.MentionFields(t))
		needed[t].Add("metadata", "name")
		needed[t].Add("metadata", "namespace")
		if isClusterBinding(t) {
			needed[t].Merge(index.AccessFields(t))
		}
	}
	return o, sc.origin.fill(ctx, whole, needed)
}

func isClusterBinding(t *kube.Type) bool { return t.Is(rbacv1.GroupName, "clusterrolebindings") }

func (o *outside) names(ctx context.Context, key kube.Key) bool {
	for _, t := range o.types {
		// A volume names its own claim.
		if t.GroupResource() == volumes && key.Type.GroupResource() == claims {
			continue
		}
		found, _ := o.cluster.Find(ctx, index.Query{Type: t, Uses: index.ReferenceTo(key), Mentions: true}) // An error is a doubt.
		if slices.ContainsFunc(found, func(user kube.Object) bool { return !slices.Contains(o.scanned, kube.KeyOf(t, user).Home()) }) {
			return true
		}
	}
	return false
}

// doubt is nil if nothing outside may be using an object that nothing there names.
func (o *outside) doubt(ctx context.Context, key kube.Key) *doubt {
	var d doubt
	for _, t := range o.types {
		if o.cluster.Unreadable(t) != nil {
			d.unread = append(d.unread, t.String())
		} else if isClusterBinding(t) && key.Type.GroupResource() != claims {
			d.reader = o.bindingOfDefault(ctx, t, key.Namespace)
		}
	}
	if d.reader == "" && d.unread == nil {
		return nil
	}
	return &d
}

// bindingOfDefault describes a ClusterRoleBinding of the account default. Under -n, each other account counts as bound already.
func (o *outside) bindingOfDefault(ctx context.Context, t *kube.Type, namespace string) string {
	bindings, _ := o.cluster.Find(ctx, index.Query{Type: t, Uses: index.GranteesIn(namespace)}) // The type was read.
	var names []string
	for _, binding := range bindings {
		if slices.ContainsFunc(index.Grantees(binding), func(g index.Grantee) bool {
			return g.Namespace == namespace && (g.Name == "default" || g.Name == index.Anyone)
		}) {
			names = append(names, binding.Name())
		}
	}
	if names == nil {
		return ""
	}
	return mayRead(kube.Key{Type: t, Name: slices.Min(names)})
}
