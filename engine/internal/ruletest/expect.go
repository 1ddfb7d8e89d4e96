package ruletest

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

func (n node) mismatch(what string, expected, actual []string) error {
	orNone := func(lines []string) []string {
		if len(lines) == 0 {
			return []string{"none"}
		}
		return lines
	}
	return &Failure{Position: n.position(), Message: what, Expected: orNone(expected), Actual: orNone(actual)}
}

type presence string

const (
	exists   presence = "exists"
	deleting presence = "deleting"
	gone     presence = "gone"
)

func presenceOf(obj kube.Object) presence {
	switch {
	case obj == nil:
		return gone
	case obj.Deleting():
		return deleting
	}
	return exists
}

func expectPresence(want presence) func(*Test, node) (stepFunc, error) {
	return func(_ *Test, n node) (stepFunc, error) {
		names, err := n.names()
		if err == nil && len(names) == 0 {
			err = n.errorf("expected at least one name")
		}
		return func(ctx context.Context, r *run) error {
			for _, name := range names {
				key, err := r.knownKey(name)
				if err != nil {
					return err
				}
				obj, err := r.cluster.Get(ctx, key)
				if err != nil {
					return err
				}
				if presenceOf(obj) != want {
					return name.at.mismatch(fmt.Sprintf("%s at %s", key, r.now.Format(time.RFC3339)), []string{string(want)}, r.fate(key, obj))
				}
			}
			return nil
		}, err
	}
}

// fate says whether an object is there, and if it is not or is on its way out, why.
func (r *run) fate(key kube.Key, obj kube.Object) []string {
	text := string(presenceOf(obj))
	switch {
	case presenceOf(obj) == exists:
		return []string{text}
	case len(obj.Finalizers()) > 0:
		text += ", held by " + missingFrom(nil, obj.Finalizers())
	case obj != nil:
		text += ", and waiting for another controller"
	}
	actions, _ := r.world.record()
	for _, action := range slices.Backward(actions) {
		if action.Key == key && (action.Action == change.KindDelete || action.Action == change.KindEvict) {
			return []string{fmt.Sprintf("%s: rule %s deleted it at %s", text, action.Rule, action.At.Format(time.RFC3339))}
		}
	}
	return []string{text}
}

type assertion struct {
	of   name
	at   node
	expr *expr.Expr
}

func parseAssert(_ *Test, n node) (stepFunc, error) {
	fields, err := n.fields("assert, from names to expressions,")
	if err != nil {
		return nil, err
	}
	var assertions []assertion
	for _, f := range fields {
		of, err := f.key.name()
		if err != nil {
			return nil, err
		}
		parsed, err := each(f.value, func(n node) (assertion, error) {
			source, err := n.text(`an expression; quote one that holds ": "`)
			if err != nil {
				return assertion{}, err
			}
			compiled, err := expr.Compile(source, expr.Scope{}, expr.Bool, n.position().String())
			if err != nil {
				return assertion{}, n.errorf("%v", err)
			}
			return assertion{of, n, compiled}, nil
		})
		if err != nil {
			return nil, err
		}
		if len(parsed) == 0 {
			return nil, f.key.errorf("expected an expression after the name")
		}
		assertions = append(assertions, parsed...)
	}
	return func(ctx context.Context, r *run) error {
		for _, a := range assertions {
			if err := a.check(ctx, r); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func (a assertion) check(ctx context.Context, r *run) error {
	key, obj, err := r.existing(ctx, a.of)
	if err != nil {
		return err
	}
	eval := expr.NewEval(expr.Inputs{Object: obj, Now: r.now, Namespace: func() (map[string]any, error) {
		if key.Namespace == "" {
			return nil, nil
		}
		return r.cluster.Get(ctx, r.namespaceKey(key.Namespace))
	}})
	holds, err := eval.Bool(a.expr, nil)
	if holds && err == nil {
		return nil
	}
	actual := eval.Explain(a.expr)
	if err != nil {
		actual = strings.TrimPrefix(err.Error(), a.at.position().String()+": ")
	}
	return a.at.mismatch(fmt.Sprintf("%s at %s", key, r.now.Format(time.RFC3339)), []string{strings.TrimSpace(a.at.Value)}, []string{actual})
}

// expectProblems checks the errors, or the warnings, that stand or that no step has yet accounted for.
func expectProblems(warnings bool) func(*Test, node) (stepFunc, error) {
	return func(_ *Test, n node) (stepFunc, error) {
		wanted, err := each(n, func(n node) (string, error) {
			if n.Kind == yaml.MappingNode {
				return "", n.errorf(`quote a text that holds ": "`)
			}
			return n.text("a part of a message")
		})
		return func(_ context.Context, r *run) error {
			present := maps.Clone(r.standing)
			for p := range r.unseen {
				present[p] = true
			}
			actual := texts(maps.Keys(present), warnings)
			unmatched := slices.ContainsFunc(wanted, func(part string) bool {
				return !slices.ContainsFunc(actual, func(text string) bool { return strings.Contains(text, part) })
			})
			unexpected := slices.ContainsFunc(actual, func(text string) bool {
				return !slices.ContainsFunc(wanted, func(part string) bool { return strings.Contains(text, part) })
			})
			if unmatched || unexpected {
				return n.mismatch(map[bool]string{false: "errors", true: "warnings"}[warnings], wanted, actual)
			}
			for _, text := range actual {
				p := problem{text, warnings}
				r.accounted[p] = r.standing[p]
				delete(r.unseen, p)
			}
			return nil
		}, err
	}
}

func texts(problems iter.Seq[problem], warnings bool) (sorted []string) {
	for p := range problems {
		if p.warning == warnings {
			sorted = append(sorted, p.text)
		}
	}
	slices.Sort(sorted)
	return sorted
}
