package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

func (e entry) create(verb *rules.Create) error {
	if !e.cleaning {
		return e.createIfAbsent(verb)
	}
	return e.once(func() (func(string) error, error) {
		return func(string) error { return e.createIfAbsent(verb) }, nil
	})
}

func (e entry) createIfAbsent(verb *rules.Create) error {
	of := e.rule.created[verb]
	if of.err != nil {
		return generalError{of.err}
	}
	obj, err := e.renderMap("object", verb.Object)
	if err != nil {
		return err
	}
	key := kube.Key{Type: of.types[0], Name: obj.Name()}
	var namespace any
	if key.Type.Namespaced {
		key.Namespace = cmp.Or(obj.Namespace(), homeOf(e.Key))
		namespace = key.Namespace
	}
	switch {
	case key.Name == "":
		return errors.New("metadata.name comes out empty")
	case key.Type.Namespaced && (key.Namespace == "" || obj.Field("metadata", "namespace") == ""):
		return errors.New("metadata.namespace is needed")
	case verb.Owned && e.Key.Type.Namespaced && key.Namespace != e.Key.Namespace:
		// The garbage collector would take the owner for missing, and delete what we made.
		return fmt.Errorf("%s cannot own %s outside its namespace", e.Key, key)
	}
	found, err := e.view.find(index.ByKey(key))
	if err != nil || len(found) > 0 {
		return err
	}
	if protection := protection(&e.rule.Match, key, nil); protection != "" {
		return fmt.Errorf("%s is %s", key, protection)
	}
	metadata := map[string]any{"namespace": namespace}
	if verb.Owned {
		metadata["ownerReferences"] = append(slices.Clone(obj.List("metadata", "ownerReferences")), map[string]any{
			"apiVersion": e.Key.Type.APIVersion(), "kind": e.Key.Type.Kind, "name": e.Key.Name, "uid": e.pass.obj.UID(),
		})
	}
	_, err = e.write(e.id(), &Change{
		Action: Create, Reason: "absent, and wanted by " + e.Key.String(), Key: key,
		Create: obj.Merged(kube.Object{"metadata": metadata}),
	}, nil)
	return err
}
