package cluster

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// List returns the source's objects as they are now, never from a cache that
// may be behind. An object that is missing is an empty list; a type that is
// missing is an error.
func (c *Client) List(ctx context.Context, source Source) ([]kube.Object, error) {
	var all []kube.Object
	for _, s := range c.Scopes(source) {
		var objects []kube.Object
		var err error
		switch {
		case len(rest.IsValidPathSegmentName(s.name)) > 0 || len(rest.IsValidPathSegmentName(s.namespace)) > 0:
			// No object can have such a name.
		case s.name != "" && (s.namespace != "" || !s.typ.Namespaced):
			objects, err = s.get(ctx)
		default:
			objects, err = s.list(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", s.typ, err)
		}
		all = append(all, objects...)
	}
	return all, nil
}

// get returns the scope's one object, or none.
func (s *Scope) get(ctx context.Context) ([]kube.Object, error) {
	r, err := s.open(ctx, s.request().Name(s.name), partialObject)
	if IsMissingObject(err, s.name) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer r.close()
	obj, err := s.read(r)
	if err != nil {
		return nil, err
	}
	r.finish()
	return []kube.Object{obj}, nil
}

// IsMissingObject tells the 404 for an object, which names it, from the 404 for a path.
func IsMissingObject(err error, name string) bool {
	var status *apierrors.StatusError
	if !errors.As(err, &status) || !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) {
		return false
	}
	return status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == name
}

// list returns one consistent snapshot. If its pages outlast it, the pager asks for it whole.
func (s *Scope) list(ctx context.Context) (objects []kube.Object, err error) {
	list, _, err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return s.page(ctx, options, func(obj kube.Object) kube.Object { return obj })
	}).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		objects = append(objects, item.(*unstructured.Unstructured).Object)
		return nil
	})
	return objects, err
}

func isExpired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }

// page reads one response, at no version so that it is consistent. Each object
// passes through keep as soon as it is decoded.
func (s *Scope) page(ctx context.Context, options metav1.ListOptions, keep func(kube.Object) kube.Object) (*unstructured.UnstructuredList, error) {
	request := s.collection()
	if options.Limit > 0 {
		request.Param("limit", strconv.Itoa(s.client.PageSize))
	}
	if options.Continue != "" {
		// Giving up now would waste the pages so far.
		request.Param("continue", options.Continue).MaxRetries(10)
	}
	return s.readList(ctx, request, keep)
}

func (s *Scope) readList(ctx context.Context, request *rest.Request, keep func(kube.Object) kube.Object) (*unstructured.UnstructuredList, error) {
	r, err := s.open(ctx, request, partialList)
	if apierrors.IsGone(err) {
		return nil, apierrors.NewResourceExpired(err.Error()) // The only form that the pager knows.
	} else if err != nil {
		return nil, err
	}
	defer r.close()
	list, isList := &unstructured.UnstructuredList{}, false
	err = r.members(func(name hashed) error {
		isList = isList || name.value == "items"
		switch {
		case name.value == "metadata":
			metadata, err := r.root(whole)
			list.Object = map[string]any{"metadata": metadata}
			return err
		case name.value == "items" && r.in.PeekKind() != 'n':
			return r.elements(func() error {
				obj, err := s.read(r)
				if err == nil {
					list.Items = append(list.Items, unstructured.Unstructured{Object: keep(obj)})
				}
				return err
			})
		}
		return r.skip()
	})
	if err != nil {
		return nil, err
	}
	if !isList {
		return nil, errors.New("the server's answer is not a list")
	}
	r.finish()
	return list, nil
}

// CheckFieldSelector asks the server whether it can select t by these fields.
// It refuses them with an error for which apierrors.IsBadRequest holds.
func (c *Client) CheckFieldSelector(ctx context.Context, t *kube.Type, namespaces []string, selector string) error {
	s := c.Scopes(Source{Type: t, Namespaces: namespaces, Fields: &expr.Fields{}})[0]
	// The added name keeps the answer empty, and version 0 keeps the question away from etcd.
	name, partial := "tend-field-selector-check", partialList
	if s.byName {
		name, partial = s.name, partialObject
	}
	request := s.collection().Param("fieldSelector", "metadata.name="+name+","+selector).Param("resourceVersion", "0")
	r, err := s.open(ctx, request, partial)
	if err != nil {
		return err
	}
	r.close()
	return nil
}
