package kube

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/engine/internal/state"
)

// GeneratedLabel is on each object that a rule has made with random(). No template can make it again.
const GeneratedLabel = MarkerPrefix + "generated-for"

// GeneratedFor is the value of GeneratedLabel for a parent. It holds no UID, so it outlasts a restore.
func GeneratedFor(parent Object) string {
	kind := schema.FromAPIVersionAndKind(parent.Text("apiVersion"), parent.Text("kind")).GroupKind()
	return state.Hash(kind.String(), parent.Namespace(), parent.Name())
}

// IsGenerated reports whether an object has GeneratedLabel.
func IsGenerated(obj Object) bool { return obj.Labels().Has(GeneratedLabel) }
