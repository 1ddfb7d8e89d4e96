package testenv

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	yamlutil "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// Ref names an object, or with no Name a collection.
type Ref struct{ APIVersion, Kind, Namespace, Name string }

// RefOf names obj.
func RefOf(obj *unstructured.Unstructured) Ref {
	return Ref{obj.GetAPIVersion(), obj.GetKind(), obj.GetNamespace(), obj.GetName()}
}

// String is the form that tend's logs use.
func (r Ref) String() string {
	return r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}

// Decode parses YAML or JSON documents, skipping empty ones.
func Decode(t testing.TB, manifests string) []*unstructured.Unstructured {
	t.Helper()
	var objects []*unstructured.Unstructured
	for decoder := yamlutil.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		var obj *unstructured.Unstructured
		err := decoder.Decode(&obj)
		if errors.Is(err, io.EOF) {
			return objects
		}
		Must(t, err)
		if obj != nil {
			objects = append(objects, obj)
		}
	}
}

// Resource returns the client for ref's collection, waiting for its type to be served.
func (c *Cluster) Resource(t testing.TB, ref Ref) dynamic.ResourceInterface {
	t.Helper()
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	known, ok := c.resources.Load(kind)
	if !ok {
		known = c.discover(t, kind)
		c.resources.Store(kind, known)
	}
	resource := known.(metav1.APIResource)
	client := c.Dynamic.Resource(kind.GroupVersion().WithResource(resource.Name))
	if resource.Namespaced {
		return client.Namespace(ref.Namespace)
	}
	return client
}

func (c *Cluster) discover(t testing.TB, kind schema.GroupVersionKind) (found metav1.APIResource) {
	t.Helper()
	Eventually(t, kind.String()+" is served", func() bool {
		list, err := c.Client.Discovery().ServerResourcesForGroupVersion(kind.GroupVersion().String())
		return err == nil && slices.ContainsFunc(list.APIResources, func(resource metav1.APIResource) bool {
			found = resource
			return resource.Kind == kind.Kind && !strings.Contains(resource.Name, "/")
		})
	})
	return found
}

// Apply creates each object, or merges it into the one that exists, and writes its
// status too. namespace is the default for namespaced objects. CRDs are waited for.
func (c *Cluster) Apply(t testing.TB, namespace, manifests string) []Ref {
	t.Helper()
	var refs []Ref
	for _, obj := range Decode(t, manifests) {
		if obj.GetNamespace() == "" {
			obj.SetNamespace(namespace)
		}
		client := c.Resource(t, RefOf(obj))
		stored, err := client.Create(background, obj, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			stored, err = client.Patch(background, obj.GetName(), types.MergePatchType, []byte(JSON(t, obj)), metav1.PatchOptions{})
		}
		Must(t, err)
		if status := obj.Object["status"]; obj.GetKind() == "CustomResourceDefinition" {
			c.waitForCRD(t, stored)
		} else if status != nil {
			// Without the subresource this is a 404, and the status is stored already.
			_, err := client.Patch(background, stored.GetName(), types.MergePatchType, []byte(`{"status":`+JSON(t, status)+`}`), metav1.PatchOptions{}, "status")
			if !apierrors.IsNotFound(err) {
				Must(t, err)
			}
		}
		refs = append(refs, RefOf(stored))
	}
	return refs
}

// Namespace creates a namespace with a new name that starts with prefix.
func (c *Cluster) Namespace(t testing.TB, prefix string) string {
	t.Helper()
	return c.Apply(t, "", fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", UniqueName(prefix)))[0].Name
}

// Find returns the object, or nil if there is none.
func (c *Cluster) Find(t testing.TB, ref Ref) *unstructured.Unstructured {
	t.Helper()
	obj, err := c.Resource(t, ref).Get(background, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	Must(t, err)
	return obj
}

// Get returns the object, and ends the test if there is none.
func (c *Cluster) Get(t testing.TB, ref Ref) *unstructured.Unstructured {
	t.Helper()
	obj := c.Find(t, ref)
	if obj == nil {
		t.Fatalf("%s does not exist", ref)
	}
	return obj
}

// List returns the objects of ref's kind in its namespace, or in all if it has none.
func (c *Cluster) List(t testing.TB, ref Ref) []unstructured.Unstructured {
	t.Helper()
	list, err := c.Resource(t, ref).List(background, metav1.ListOptions{})
	Must(t, err)
	return list.Items
}

// Patch sends a merge patch, written in YAML or JSON.
func (c *Cluster) Patch(t testing.TB, ref Ref, patch string, subresource ...string) {
	t.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	Must(t, err)
	_, err = c.Resource(t, ref).Patch(background, ref.Name, types.MergePatchType, body, metav1.PatchOptions{}, subresource...)
	Must(t, err)
}

// Delete deletes in the background, as kubectl does, and does not wait.
func (c *Cluster) Delete(t testing.TB, ref Ref) {
	t.Helper()
	Must(t, c.Resource(t, ref).Delete(background, ref.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// WaitGone waits until none of the objects exists.
func (c *Cluster) WaitGone(t testing.TB, refs ...Ref) {
	t.Helper()
	for _, ref := range refs {
		Eventually(t, ref.String()+" is gone", func() bool { return c.Find(t, ref) == nil })
	}
}

// WaitFor waits until the object exists and satisfies holds, and returns it.
func (c *Cluster) WaitFor(t testing.TB, ref Ref, what string, holds func(*unstructured.Unstructured) bool) (obj *unstructured.Unstructured) {
	t.Helper()
	reached := false
	defer func() {
		if !reached && obj != nil {
			obj.SetManagedFields(nil)
			t.Logf("last seen: %s", JSON(t, obj))
		}
	}()
	Eventually(t, ref.String()+" "+what, func() bool {
		obj = c.Find(t, ref)
		reached = obj != nil && holds(obj)
		return reached
	})
	return obj
}

// Field returns the value at a path of map keys, or nil.
func Field(obj *unstructured.Unstructured, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	return value
}

// Condition returns that entry of status.conditions, or nil.
func Condition(obj *unstructured.Unstructured, conditionType string) map[string]any {
	conditions, _ := Field(obj, "status", "conditions").([]any)
	for _, entry := range conditions {
		if condition, _ := entry.(map[string]any); condition["type"] == conditionType {
			return condition
		}
	}
	return nil
}
