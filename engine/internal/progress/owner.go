package progress

import (
	"strings"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// Owner is an instance in its state namespace. Without that, it takes every annotation of its name for its own.
//
// Two instances may have one name. The first to keep a rule's progress on an object has the usual key, and
// says in the value whose it is. The second then uses a key of its own.
type Owner struct{ Instance, StateNamespace string }

// keyOf returns where a rule's progress is, or is to go.
func (o Owner) keyOf(obj kube.Object, rule string) string {
	usual, second := state.AnnotationKey(o.Instance, rule, obj.UID()), state.AnnotationKey(o.Instance, rule, o.secondUID(obj))
	if obj.Text("metadata", "annotations", second) != "" || state.OfAnother(obj.Text("metadata", "annotations", usual), o.StateNamespace) {
		return second
	}
	return usual
}

func (o Owner) secondUID(obj kube.Object) string { return obj.UID() + "/" + o.StateNamespace }

// RuleOf returns the rule whose progress an annotation holds. It is false for any other annotation, a namesake's included.
func (o Owner) RuleOf(obj kube.Object, key string) (rule string, ours bool) {
	if !strings.HasPrefix(key, state.AnnotationPrefix(o.Instance)) || state.OfAnother(obj.Text("metadata", "annotations", key), o.StateNamespace) {
		return "", false
	}
	if rule, ours = state.AnnotationRule(o.Instance, key, obj.UID()); ours {
		return rule, true
	}
	return state.AnnotationRule(o.Instance, key, o.secondUID(obj))
}
