package cluster

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// Source says which objects to read, and what of each.
type Source struct {
	Type *kube.Type
	// Namespaces is empty for all. For the Namespace type these are names, read
	// with the rights that a Role can grant. Other cluster-scoped types ignore it.
	Namespaces []string
	// Name, if set, narrows the source to objects of that name.
	Name string
	// Labels, if set, is a label selector that narrows a source without a Name.
	Labels string
	// Fields is what to keep, besides apiVersion, kind, name, namespace, uid and resourceVersion.
	Fields *expr.Fields
	// Narrowing drops most of that again for some objects.
	Narrowing kube.Narrowing
	// Packed lets a cache keep the objects as kube.Packed.
	Packed bool
}

// Scope is the part of a Source that one request covers.
type Scope struct {
	client          *Client
	typ             *kube.Type
	namespace, name string
	labels          string
	// byName is set for a Namespace that can be fetched and watched but not listed.
	byName bool
	// fewRetries is set where the caller retries by itself and must report a busy server soon.
	fewRetries bool
	fields     *expr.Fields
	narrowing  kube.Narrowing
	// apiVersion and kind are boxed once for all objects.
	apiVersion, kind any
	// unstreamed is set once the server has shown that it never ends a streamed list.
	unstreamed bool
	// cutShort counts the watches in a row that opened and did not last.
	cutShort int
}

// Namespace is the namespace that the scope is confined to, if any.
func (s *Scope) Namespace() string { return s.namespace }

// Scopes divides a source into the parts that each need their own requests.
func (c *Client) Scopes(source Source) []*Scope {
	base := Scope{client: c, typ: source.Type, name: source.Name, labels: source.Labels, narrowing: source.Narrowing, fields: &expr.Fields{},
		apiVersion: source.Type.APIVersion(), kind: source.Type.Kind}
	base.fields.Merge(source.Fields)
	for _, key := range []string{"name", "namespace", "uid", "resourceVersion"} {
		base.fields.Add("metadata", key)
	}
	namespaces := slices.Compact(slices.Sorted(slices.Values(source.Namespaces)))
	if len(namespaces) == 0 || !source.Type.Namespaced && !source.Type.IsNamespace() {
		return []*Scope{&base}
	}
	if source.Type.IsNamespace() && source.Name != "" {
		namespaces = []string{source.Name}
	}
	var scopes []*Scope
	for _, namespace := range namespaces {
		s := base
		if source.Type.IsNamespace() {
			s.name, s.byName = namespace, true
		} else {
			s.namespace = namespace
		}
		scopes = append(scopes, &s)
	}
	return scopes
}

func (s *Scope) metadataOnly() bool {
	for key := range s.fields.Children {
		if key != "metadata" && key != "apiVersion" && key != "kind" {
			return false
		}
	}
	return !s.fields.All && len(s.fields.Prefixes) == 0 && s.fields.Summary == nil
}

// request addresses the scope's type and namespace, below prefix.
func (s *Scope) request(prefix ...string) *rest.Request {
	root := []string{"/apis", s.typ.Group, s.typ.Version}
	if s.typ.Group == "" {
		root = []string{"/api", s.typ.Version}
	}
	request := s.client.rest.Get().AbsPath(append(root, prefix...)...).
		NamespaceIfScoped(s.namespace, s.namespace != "").Resource(s.typ.Resource)
	if s.fewRetries {
		// Not none: a server answers 429 for a moment while it fills its own cache of a type.
		request.MaxRetries(2)
	}
	return request
}

// collection addresses the scope's objects for a list or a watch.
func (s *Scope) collection() *rest.Request {
	switch {
	case s.byName:
		// Only this path names the namespace in a way that a Role can match.
		return s.request("watch").Name(s.name)
	case s.name != "":
		return s.request().Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", s.name).String())
	case s.labels != "":
		return s.request().Param("labelSelector", s.labels)
	}
	return s.request()
}

// What a server is asked to send when metadata is enough.
const (
	partialObject = "PartialObjectMetadata"
	partialList   = "PartialObjectMetadataList"
)

// open sends a request, asking for the partial kind if that is enough and the server has it.
func (s *Scope) open(ctx context.Context, request *rest.Request, partial string) (*response, error) {
	if s.metadataOnly() {
		request.SetHeader("Accept", "application/json;as="+partial+";g=meta.k8s.io;v=v1,application/json")
		if r, err := s.client.open(ctx, request); !apierrors.IsNotAcceptable(err) {
			return r, err
		}
	}
	return s.client.open(ctx, request.SetHeader("Accept", "application/json"))
}

// read decodes the next object of a response.
func (s *Scope) read(r *response) (kube.Object, error) {
	obj, err := r.object(s.fields)
	if err != nil {
		return nil, err
	}
	return s.typed(obj)
}

// typed sets apiVersion and kind, which items of a list lack and partial objects have wrong.
func (s *Scope) typed(obj kube.Object) (kube.Object, error) {
	if obj.Name() == "" {
		return nil, fmt.Errorf("the server sent a %s without a name", s.typ.Kind)
	}
	obj["apiVersion"], obj["kind"] = s.apiVersion, s.kind
	return s.narrowing.Apply(obj), nil
}
