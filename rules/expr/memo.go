package expr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/kubetend/tend/rules/typecheck"
)

// memo is what an Eval computes at most once. Most evaluations need none.
type memo struct {
	namespace *outcome
	variables map[*Expr]outcome
	lookups   map[string]*lookup
	warnings  []string
	// defaults is set while Defaults collects them.
	defaults *[]string
}

type outcome struct {
	value ref.Val
	err   error
}

type lookup struct {
	outcome
	items []map[string]any
}

var (
	errUnavailable = errors.New("not available here")
	errCycle       = errors.New("depends on itself")
)

func (ev *Eval) remembered() *memo {
	if ev.memo == nil {
		ev.memo = &memo{}
	}
	return ev.memo
}

func (ev *Eval) variable(e *Expr) ref.Val {
	m := ev.remembered()
	result, known := m.variables[e]
	if !known {
		result.value, result.err = ev.run(e)
		if m.variables == nil {
			m.variables = map[*Expr]outcome{}
		}
		if !e.perItem && !e.bound {
			m.variables[e] = result
		}
	}
	if result.err == nil {
		return result.value
	}
	if failure := (*evalError)(nil); errors.As(result.err, &failure) && failure.aborts {
		ev.meter.abort(result.err)
	}
	return types.WrapErr(result.err)
}

func (ev *Eval) namespace() ref.Val {
	m := ev.remembered()
	if m.namespace == nil {
		result := outcome{value: types.NullValue, err: errUnavailable}
		var object map[string]any
		if ev.in.Namespace != nil {
			ev.offTheClock(func() { object, result.err = ev.in.Namespace() })
		}
		if object != nil {
			result.value = types.DefaultTypeAdapter.NativeToValue(object)
		}
		m.namespace = &result
	}
	if m.namespace.err != nil {
		ev.meter.abort(fmt.Errorf("namespaceObject: %w", m.namespace.err))
	}
	return m.namespace.value
}

func (ev *Eval) related(name string) ref.Val {
	m := ev.remembered()
	result := m.lookups[name]
	if result == nil {
		if m.lookups == nil {
			m.lookups = map[string]*lookup{}
		}
		result = &lookup{outcome: outcome{err: errCycle}}
		m.lookups[name] = result
		if ev.in.Related == nil {
			result.err = errUnavailable
		} else {
			ev.offTheClock(func() { result.items, result.err = ev.in.Related(name) })
		}
		result.value = types.NewDynamicList(types.DefaultTypeAdapter, result.items)
	}
	if result.err != nil {
		ev.meter.abort(fmt.Errorf("%s: %w", strings.TrimSuffix(typecheck.Lookup(name), "[]"), result.err))
	}
	return result.value
}
