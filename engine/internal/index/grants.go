package index

import (
	"cmp"
	"strings"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// Anyone stands for every namespace, or every ServiceAccount, in a Grantee.
const Anyone = "*"

// grantees is the kind of a Reference to the ServiceAccounts of a namespace, as subjects of a binding.
const grantees = "grantees"

// Grantee is the ServiceAccounts that one subject of a binding stands for.
type Grantee struct{ Namespace, Name string }

// GranteesIn is the reference by which a query finds the bindings of a namespace's ServiceAccounts, and its RoleBindings of any others.
func GranteesIn(namespace string) Reference { return Reference{grantees, "", namespace} }

// AccountReference is the reference by which a query finds the workloads that run under a ServiceAccount.
func AccountReference(namespace, name string) Reference {
	return Reference{serviceAccount, namespace, name}
}

// Grantees lists the subjects of a RoleBinding or a ClusterRoleBinding that are or include ServiceAccounts.
func Grantees(binding kube.Object) (found []Grantee) {
	for _, subject := range binding.Objects("subjects") {
		kind, name := subject.Text("kind"), subject.Text("name")
		account, isAccount := strings.CutPrefix(name, "system:serviceaccount:")
		namespace, isNamespace := strings.CutPrefix(name, "system:serviceaccounts:")
		switch {
		case kind == serviceAccount:
			found = append(found, Grantee{cmp.Or(subject.Text("namespace"), binding.Namespace(), Anyone), name})
		case kind == "User" && isAccount:
			namespace, name, _ = strings.Cut(account, ":")
			found = append(found, Grantee{namespace, name})
		case kind == "Group" && isNamespace:
			found = append(found, Grantee{namespace, Anyone})
		case kind == "Group" && (name == "system:serviceaccounts" || name == "system:authenticated"):
			found = append(found, Grantee{Anyone, Anyone})
		}
	}
	return found
}

// AccessFields is what a look-up with mayRead reads of an object of type t. It is nil for a type that it does not search.
func AccessFields(t *kube.Type) *expr.Fields {
	fields := &expr.Fields{}
	switch {
	case t.Group == "rbac.authorization.k8s.io":
		for _, key := range []string{"subjects", "roleRef", "rules", "aggregationRule"} {
			fields.Add(key)
		}
	case t.Is("", "serviceaccounts"):
	case isCustom(t.Group, t.Kind) && t.Namespaced:
		return MentionFields(t)
	case !isCustom(t.Group, t.Kind) && (rules.Resource{Group: t.Group, Resource: t.Resource}).CanUse(rules.Resource{Resource: "serviceaccounts"}):
		for _, at := range podSpecsOf(t.Kind) {
			fields.At(at...).Add("serviceAccountName")
			fields.At(at...).Add("serviceAccount")
		}
	default:
		return nil
	}
	return fields
}

func accountOf(podSpec kube.Object) string {
	return cmp.Or(podSpec.Text("serviceAccountName"), podSpec.Text("serviceAccount"), "default")
}
