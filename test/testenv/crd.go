package testenv

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// CRD describes a custom type served as version v1, whose plural is its kind with an s.
type CRD struct {
	Group, Kind   string
	ClusterScoped bool
	Status        bool   // has the status subresource
	Schema        string // openAPIV3Schema in YAML; by default every field is kept
}

// InstallCRD creates the type and waits until it is served. It returns the definition.
func (c *Cluster) InstallCRD(t testing.TB, crd CRD) Ref {
	t.Helper()
	schema, err := yaml.YAMLToJSON([]byte(cmp.Or(crd.Schema, "{type: object, x-kubernetes-preserve-unknown-fields: true}")))
	Must(t, err)
	scope, subresources := "Namespaced", "{}"
	if crd.ClusterScoped {
		scope = "Cluster"
	}
	if crd.Status {
		subresources = "{status: {}}"
	}
	return c.Apply(t, "", fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  names: {plural: %[1]s, kind: %[3]s}
  scope: %[4]s
  versions: [{name: v1, served: true, storage: true, subresources: %[5]s, schema: {openAPIV3Schema: %[6]s}}]`,
		strings.ToLower(crd.Kind)+"s", crd.Group, crd.Kind, scope, subresources, schema))[0]
}

func (c *Cluster) waitForCRD(t testing.TB, crd *unstructured.Unstructured) {
	t.Helper()
	versions, _ := Field(crd, "spec", "versions").([]any)
	for _, entry := range versions {
		if version, _ := entry.(map[string]any); version["served"] == true {
			ref := Ref{APIVersion: fmt.Sprint(Field(crd, "spec", "group"), "/", version["name"]), Kind: fmt.Sprint(Field(crd, "spec", "names", "kind"))}
			Eventually(t, crd.GetName()+" can be listed", func() bool {
				_, err := c.Resource(t, ref).List(background, metav1.ListOptions{Limit: 1})
				return err == nil
			})
		}
	}
}
