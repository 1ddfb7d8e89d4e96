package children

import (
	"reflect"
	"strings"

	"github.com/kubetend/tend/engine/internal/kube"
)

// immutableFields are the commonest that the server does not let change. It fills in defaults below those that are defaulted.
func immutableFields(t *kube.Type, stored kube.Object) (plain, defaulted []string) {
	switch t.String() {
	case "configmaps", "secrets":
		if stored["immutable"] == true {
			plain = []string{"immutable", "data", "binaryData"}
		}
		if stored["type"] != nil {
			defaulted = []string{"type"}
		}
	case "rolebindings.rbac.authorization.k8s.io", "clusterrolebindings.rbac.authorization.k8s.io":
		plain = []string{"roleRef.kind", "roleRef.name"}
	case "deployments.apps", "daemonsets.apps", "replicasets.apps":
		plain = []string{"spec.selector"}
	case "statefulsets.apps":
		plain, defaulted = []string{"spec.selector"}, []string{"spec.serviceName", "spec.volumeClaimTemplates"}
	case "jobs.batch":
		defaulted = []string{"spec.template"}
	}
	return plain, defaulted
}

// ImmutableChange names a field that the server would not let change from before to after, if it knows of one.
func ImmutableChange(t *kube.Type, before, after kube.Object) string {
	plain, defaulted := immutableFields(t, before)
	for _, field := range plain {
		if path := strings.Split(field, "."); !reflect.DeepEqual(before.Field(path...), after.Field(path...)) {
			return field
		}
	}
	for _, field := range defaulted {
		if path := strings.Split(field, "."); !covers(before.Field(path...), after.Field(path...)) {
			return field
		}
	}
	return ""
}
