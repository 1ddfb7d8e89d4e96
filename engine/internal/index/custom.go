package index

import (
	"strings"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// maxMention is the length of the longest NAMESPACE/NAME.
const maxMention = 63 + 1 + 253

// isCustom reports whether tend has no table of what a kind refers to.
func isCustom(group, kind string) bool {
	if group == "" {
		return false
	}
	_, builtin := rules.FindBuiltinKind(group, kind)
	return !builtin
}

func groupOf(obj kube.Object) string {
	if group, _, grouped := strings.Cut(obj.Text("apiVersion"), "/"); grouped {
		return group
	}
	return ""
}

// mentions takes each string in value for the name of an object of any kind. A name that stands
// beside a field such as namespace or secretNamespace also counts in the namespace which that names.
func (l *referenceList) mentions(value any, beside []string) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			l.mentions(element, beside)
		}
	case map[string]any:
		var namespaces []string
		for key, field := range value {
			if namespace, _ := field.(string); namespace != "" && (key == "namespace" || strings.HasSuffix(key, "Namespace")) {
				namespaces = append(namespaces, namespace)
			}
		}
		for _, field := range value {
			l.mentions(field, namespaces)
		}
	case string:
		if value == "" || len(value) > maxMention {
			return
		}
		if namespace, name, qualified := strings.Cut(value, "/"); qualified {
			l.addIn(namespace, anyKind, name)
			return
		}
		l.add(anyKind, value)
		for _, namespace := range beside {
			l.addIn(namespace, anyKind, value)
		}
	}
}
