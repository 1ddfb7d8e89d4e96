package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// view is one object as one rule sees it at one point of a visit.
type view struct {
	pass *pass
	key  kube.Key
	obj  kube.Object
	// seen counts the visit's writes that the view shows; later ones it undoes.
	seen   int
	reader Reader
	// live views read other objects from the API server.
	live bool
	// aside views are of another object than the one visited, and leave no trace.
	aside      bool
	evaluation *expr.Eval
	lookups    map[string][]item
	selection  selection
}

type selection struct {
	made, selected bool
	err            error
}

// other returns the same rule's view of another object.
func (p *pass) other(key kube.Key, obj kube.Object, reader Reader) *view {
	return &view{pass: p, key: key, obj: obj, reader: reader, aside: true}
}

// confirming returns the view again, but reading from the API server.
func (w *view) confirming() *view {
	return &view{pass: w.pass, key: w.key, obj: w.obj, seen: w.seen, reader: w.reader, live: true, aside: true}
}

func (w *view) eval() *expr.Eval {
	if w.evaluation == nil {
		w.evaluation = expr.NewEval(expr.Inputs{Object: w.obj, Now: w.pass.Now, Namespace: w.namespace, Related: w.related})
	}
	return w.evaluation
}

func (w *view) explaining() bool { return w.pass.Explain && !w.aside }

// holds evaluates a condition, which is true when absent.
func (w *view) holds(label string, condition *expr.Expr) (bool, error) {
	if condition == nil {
		return true, nil
	}
	holds, err := w.eval().Bool(condition, nil)
	if err == nil && w.explaining() {
		w.pass.trace("%s: %t: %s", label, holds, w.eval().Explain(condition))
	}
	return holds, err
}

// selects applies protection, match and when.
func (w *view) selects() (bool, error) {
	if !w.selection.made {
		selected, err := w.matches()
		if selected {
			selected, err = w.holds("when", w.pass.rule.When)
		}
		w.selection = selection{true, selected && err == nil, err}
	}
	return w.selection.selected, w.selection.err
}

func (w *view) matches() (bool, error) {
	mismatch, err := w.mismatch()
	if err != nil {
		return false, err
	}
	if mismatch != "" && w.explaining() {
		w.pass.trace("no match: %s%s", mismatch, w.mismatchDetail(mismatch))
	}
	return mismatch == "", nil
}

// mismatch names the first part of match that the object fails.
func (w *view) mismatch() (string, error) {
	match := &w.pass.rule.Match
	namespace := homeOf(w.key)
	if protection := protection(match, w.key, w.obj); protection != "" {
		return protection, nil
	}
	switch {
	case match.Namespaces != nil && (namespace == "" || !matchesAny(match.Namespaces, namespace)):
		return "namespaces", nil
	case namespace != "" && matchesAny(match.ExcludeNamespaces, namespace):
		return "excludeNamespaces", nil
	case match.Names != nil && !matchesAny(match.Names, w.key.Name):
		return "names", nil
	case match.Labels != nil && !match.Labels.Matches(w.obj.Labels()):
		return "labelSelector", nil
	case match.Fields != nil && !match.MatchesFields(w.key.Type.Group, w.key.Type.Resource, w.obj):
		return "fieldSelector", nil
	case match.NamespaceLabels == nil:
		return "", nil
	}
	home, err := w.namespace()
	if err == nil && (home == nil || !match.NamespaceLabels.Matches(kube.Object(home).Labels())) {
		return "namespaceSelector", nil
	}
	return "", err
}

func (w *view) mismatchDetail(mismatch string) string {
	match := &w.pass.rule.Match
	switch mismatch {
	case "namespaces":
		return fmt.Sprintf(" %v leaves out %q", match.Namespaces, homeOf(w.key))
	case "excludeNamespaces":
		return fmt.Sprintf(" %v covers %q", match.ExcludeNamespaces, homeOf(w.key))
	case "names":
		return fmt.Sprintf(" %v leaves out %q", match.Names, w.key.Name)
	case "labelSelector":
		return fmt.Sprintf(" needs %s; it has %s", match.Labels, labelsOf(w.obj))
	case "fieldSelector":
		return fmt.Sprintf(" needs %s", match.Fields)
	case "namespaceSelector":
		home, _ := w.namespace() // It has just been read.
		return fmt.Sprintf(" needs %s; the namespace has %s", match.NamespaceLabels, labelsOf(home))
	}
	return ""
}

func labelsOf(obj kube.Object) string {
	var pairs []string
	for key := range obj.Labels() {
		pairs = append(pairs, key+"="+obj.Labels().Get(key))
	}
	slices.Sort(pairs)
	return cmp.Or(strings.Join(pairs, ","), "no labels")
}

// homeOf is the namespace that the namespace fields of match test.
func homeOf(key kube.Key) string {
	if key.Type.IsNamespace() {
		return key.Name
	}
	return key.Namespace
}

// protection says why a rule must leave an object alone, if it must.
func protection(match *rules.Match, key kube.Key, obj kube.Object) string {
	if obj.Ignored() {
		return "protected by the annotation " + kube.IgnoreAnnotation
	}
	switch namespace := homeOf(key); namespace {
	case "kube-system", "kube-public", "kube-node-lease":
		if !slices.Contains(match.Namespaces, namespace) {
			return "protected unless match.namespaces names " + namespace
		}
	}
	return ""
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, name) // The loader has checked the pattern.
		return matched
	})
}

// namespace is namespaceObject: the object itself for a Namespace, and nil for other cluster-scoped ones.
func (w *view) namespace() (map[string]any, error) {
	if w.key.Type.IsNamespace() {
		return w.obj, nil
	}
	if w.key.Namespace == "" {
		return nil, nil
	}
	namespaces := w.pass.rule.namespace
	if len(namespaces.types) == 0 {
		return nil, generalError{errors.Join(errors.New("cannot read Namespaces"), namespaces.err)}
	}
	found, err := w.find(index.Query{Type: namespaces.types[0], Name: w.key.Namespace})
	switch {
	case err != nil:
		return nil, err
	case len(found) > 0:
		return found[0], nil
	case w.live || w.pass.Live == nil:
		return nil, fmt.Errorf("the Namespace %s does not exist", w.key.Namespace)
	case w.aside:
		return nil, ErrPending
	}
	// A new object can reach its cache before its Namespace reaches the other.
	return w.confirming().namespace()
}
