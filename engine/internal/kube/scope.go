package kube

import (
	"errors"
	"fmt"
	"slices"
)

// ErrOutOfScope says that a type or namespace is not covered by -n.
var ErrOutOfScope = errors.New("is outside the namespaces given with -n")

// Scope is the namespaces of -n. Empty is the whole cluster.
type Scope []string

// Covers reports whether Roles in those namespaces can reach a type.
func (s Scope) Covers(t *Type) bool { return len(s) == 0 || t.Namespaced || t.IsNamespace() }

// Includes reports whether every namespace of other is in the scope.
func (s Scope) Includes(other Scope) bool {
	return len(s) == 0 || len(other) > 0 && !slices.ContainsFunc(other, func(namespace string) bool { return s.Check(namespace) != nil })
}

// Check refuses a namespace that is outside the scope.
func (s Scope) Check(namespace string) error {
	if len(s) == 0 || slices.Contains(s, namespace) {
		return nil
	}
	return fmt.Errorf("the namespace %s %w", namespace, ErrOutOfScope)
}
