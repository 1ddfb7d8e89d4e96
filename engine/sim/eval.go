package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/typecheck"
)

// Value is what an expression gives for one object.
type Value struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Value is plain JSON, with times and durations as text. It is nil if there is an Error.
	Value any    `json:"value"`
	Error string `json:"error,omitempty"`
}

// Object is "Kind namespace/name".
func (v Value) Object() string { return objectName(v.Kind, v.Namespace, v.Name) }

// Eval evaluates an expression on the objects TYPE, TYPE/NAME or TYPE/NAMESPACE/NAME. It does not use in.Rules.
func Eval(ctx context.Context, in Input, expression *expr.Expr, objects string) ([]Value, error) {
	parts := strings.Split(objects, "/")
	if len(parts) > 3 || slices.Contains(parts, "") {
		return nil, fmt.Errorf("%q names no objects: want TYPE, TYPE/NAME or TYPE/NAMESPACE/NAME", objects)
	}
	in.Rules, in.stateless = &rules.Set{}, true
	s, err := open(ctx, in)
	if err != nil {
		return nil, err
	}
	t, err := s.lookUpInScope(parts[0])
	if err != nil {
		return nil, err
	}
	namespaceType, err := s.origin.ResolveKind("v1", "Namespace")
	if err != nil {
		return nil, err
	}
	s.widen = func(needed needs) {
		reads := expression.Reads()
		needed[t].Merge(reads.Object)
		if reads.Namespace != nil {
			needed[namespaceType] = &expr.Fields{All: true}
		}
	}
	if err := s.load(ctx, s.origin, t); err != nil {
		return nil, err
	}
	items, err := sortedItems(ctx, s.cluster, t)
	if err != nil {
		return nil, err
	}
	if len(parts) > 1 {
		key, err := s.find(ctx, t, parts[1:])
		if err != nil {
			return nil, err
		}
		items = []kube.Item{{Key: key, Object: s.cluster.Get(key)}}
	}
	values, near := make([]Value, len(items)), s.nearFields(ctx, expression, t)
	for i, item := range items {
		ev := expr.NewEval(expr.Inputs{
			Object: item.Object, Now: s.Now, NearFields: near,
			Namespace: func() (map[string]any, error) { return s.homeOf(ctx, namespaceType, item.Key) },
		})
		value, err := ev.Value(expression)
		values[i] = Value{Kind: t.Kind, Namespace: item.Key.Namespace, Name: item.Key.Name, Value: expression.Hide(timesAsText(value), ev.Exposure())}
		if err != nil {
			values[i].Value, values[i].Error = nil, err.Error()
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// nearFields has, for the path of a field that the type lacks, the name that may be meant.
func (s *snapshot) nearFields(ctx context.Context, expression *expr.Expr, t *kube.Type) map[string]string {
	source := typecheck.Source{Name: t.String(), Schema: sync.OnceValue(func() *typecheck.Schema {
		schema, _ := s.origin.schema(ctx, t) // Without it there is no suggestion.
		return schema
	})}
	checker, names := typecheck.NewChecker(map[string][]typecheck.Source{typecheck.Object: {source}}), map[string]string{}
	for _, use := range expression.Uses() {
		if _, near := checker.Unknown(use); near != "" {
			names[use.Field.Path()] = near
		}
	}
	return names
}

// lookUpInScope finds a type in any spelling that kubectl takes.
func (s *snapshot) lookUpInScope(spelling string) (*kube.Type, error) {
	t, err := s.origin.Lookup(spelling)
	if err == nil && !kube.Scope(s.Cluster.Namespaces).Covers(t) {
		return nil, fmt.Errorf("%s are cluster-scoped, and -n puts them out of scope", t)
	}
	return t, err
}

// homeOf is namespaceObject.
func (s *snapshot) homeOf(ctx context.Context, namespaceType *kube.Type, key kube.Key) (map[string]any, error) {
	if key.Home() == "" {
		return nil, nil
	}
	found, err := s.cluster.Find(ctx, index.Query{Type: namespaceType, Name: key.Home()})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the Namespace %s does not exist", key.Home())
	}
	return found[0], nil
}

// timesAsText writes times and durations as a rules file does.
func timesAsText(value any) any {
	switch value := value.(type) {
	case time.Time:
		return value.UTC().Format(time.RFC3339Nano)
	case time.Duration:
		return expr.FormatDuration(value)
	case []any:
		plain := make([]any, len(value))
		for i, element := range value {
			plain[i] = timesAsText(element)
		}
		return plain
	case map[string]any:
		plain := make(map[string]any, len(value))
		for key, entry := range value {
			plain[key] = timesAsText(entry)
		}
		return plain
	}
	return value
}
