package rules

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/kubetend/tend/rules/expr"
)

// Selector is a label selector that may depend on the object under evaluation.
type Selector struct {
	// fixed is the part without ${}.
	fixed []labels.Requirement
	// whole is set when the selector is one ${}.
	whole *expr.Template
	terms []term
}

// term is one requirement that has ${} in it.
type term struct {
	key      *expr.Template
	operator selection.Operator
	values   []*expr.Template
}

// looksLikeCEL matches an expression that lacks its ${}.
var looksLikeCEL = regexp.MustCompile(`^(object\.(metadata|spec|status)|namespaceObject|variables|related)\.`)

var errEmptySelector = errors.New("the label selector is empty, and would select everything")

// Resolve computes the selector. One that comes out empty is an error, as is a computed value that does.
func (s *Selector) Resolve(ev *expr.Eval) (labels.Selector, error) {
	if s.secret(ev.Exposure()) {
		return nil, expr.RefuseSecret("the label selector")
	}
	if s.whole != nil {
		computed, err := ev.Render(s.whole, nil)
		if err != nil {
			return nil, err
		}
		return selectorOf(computed)
	}
	selector := labels.NewSelector().Add(s.fixed...)
	for _, t := range s.terms {
		requirement, err := t.resolve(ev)
		if err != nil {
			return nil, err
		}
		selector = selector.Add(*requirement)
	}
	return selector, nil
}

func (s *Selector) secret(x expr.Exposure) bool {
	isSecret := func(t *expr.Template) bool { return t.Secrecy(x) == expr.Secret }
	return isSecret(s.whole) || slices.ContainsFunc(s.terms, func(t term) bool { return isSecret(t.key) || slices.ContainsFunc(t.values, isSecret) })
}

func (t term) resolve(ev *expr.Eval) (*labels.Requirement, error) {
	key, err := ev.String(t.key, nil)
	if err != nil {
		return nil, err
	}
	var values []string
	for _, template := range t.values {
		if text, constant := constantText(template); constant {
			values = append(values, text)
			continue
		}
		computed, err := ev.Render(template, nil)
		if err != nil {
			return nil, err
		}
		several, isList := computed.([]any)
		if !isList {
			several = []any{computed}
		}
		for _, one := range several {
			text, err := labelValue(key, one)
			if err != nil {
				return nil, err
			}
			if text == "" {
				return nil, fmt.Errorf("the label selector's value for %s is empty", quoted(key))
			}
			values = append(values, text)
		}
	}
	requirement, err := labels.NewRequirement(key, t.operator, values)
	if err != nil {
		return nil, fmt.Errorf("invalid label selector: %w", err)
	}
	return requirement, nil
}

func labelValue(key string, value any) (string, error) {
	switch value.(type) {
	case string, bool, int64, float64:
		return fmt.Sprint(value), nil
	case nil:
		return "", fmt.Errorf("the label selector's value for %s is empty", quoted(key))
	}
	return "", fmt.Errorf("the label selector's value for %s is not text", quoted(key))
}

// selectorOf reads a computed selector in any of the forms that a written one can have.
func selectorOf(computed any) (selector labels.Selector, err error) {
	switch computed := computed.(type) {
	case nil:
		return nil, errEmptySelector
	case string:
		selector, err = labels.Parse(computed)
	case map[string]any:
		selector, err = selectorOfMap(computed)
	default:
		err = errors.New("it is neither text nor a map")
	}
	if err != nil {
		return nil, fmt.Errorf("invalid label selector: %w", err)
	}
	if selector.Empty() {
		return nil, errEmptySelector
	}
	return selector, nil
}

func selectorOfMap(computed map[string]any) (labels.Selector, error) {
	var structured metav1.LabelSelector
	if slices.ContainsFunc(slices.Collect(maps.Keys(computed)), isSelectorKey) {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(computed, &structured, true); err != nil {
			return nil, err
		}
		return metav1.LabelSelectorAsSelector(&structured)
	}
	structured.MatchLabels = map[string]string{}
	for key, value := range computed {
		text, err := labelValue(key, value)
		if err != nil {
			return nil, err
		}
		structured.MatchLabels[key] = text
	}
	return metav1.LabelSelectorAsSelector(&structured)
}

func isSelectorKey(key string) bool {
	return strings.EqualFold(key, "matchLabels") || strings.EqualFold(key, "matchExpressions")
}
