package execute

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestAnImmutableFieldIsRefusedInFewWords(t *testing.T) {
	spec := field.NewPath("spec")
	template := corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Args: []string{strings.Repeat("a: b ", 400)}}}}
	for want, causes := range map[string]field.ErrorList{
		"spec.template: field is immutable": {field.Invalid(spec.Child("template"), template, "field is immutable")},
		"spec: pod updates may not change fields other than the image": {
			field.Forbidden(spec, "pod updates may not change fields other than the image\n- old\n+ new"),
		},
		"spec.clusterIP: may not change once set; spec.ports: Required value": {
			field.Required(spec.Child("ports"), ""), field.Invalid(spec.Child("clusterIP"), "None", "may not change once set"),
		},
		`Job "a" is invalid: spec.image: Invalid value: "immutable": is too short`: {field.Invalid(spec.Child("image"), "immutable", "is too short")},
	} {
		if err := shortIfImmutable(apierrors.NewInvalid(schema.GroupKind{Kind: "Job"}, "a", causes)); err.Error() != want || !apierrors.IsInvalid(err) {
			t.Errorf("got %q, want %q", err, want)
		}
	}
}
