package expr

import (
	"fmt"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// bindings are the values of the names that only some scopes have, by internal name.
type bindings = locals[ref.Val]

// WithItem returns an Eval in which item is an element of a list, as Items gives them.
// Like the other With methods, it shares variables, look-ups, warnings and NextChange with ev.
func (ev *Eval) WithItem(item any) *Eval { return ev.with(elementName, item) }

// WithResponse returns an Eval in which response is the answer to a call, as plain JSON. With echoes set, it may repeat a secret.
func (ev *Eval) WithResponse(response map[string]any, echoes bool) *Eval {
	return ev.with(responseName, response).with(echoesName, echoes)
}

// WithDeletesAt returns an Eval in which deletesAt is t.
func (ev *Eval) WithDeletesAt(t time.Time) *Eval { return ev.with(deletesAtName, t.UTC()) }

// WithPruned returns an Eval in which pruned has these names.
func (ev *Eval) WithPruned(names []string) *Eval { return ev.with(prunedName, names) }

func (ev *Eval) with(name string, value any) *Eval {
	bound := ev.bound.with(name, types.DefaultTypeAdapter.NativeToValue(value))
	return &Eval{in: ev.in, meter: meter{costly: ev.in.Costly, spent: ev.in.Spent, room: ev.meter.room}, memo: ev.remembered(), next: ev.next, bound: bound}
}

func (ev *Eval) binding(name string) ref.Val {
	if value, ok := ev.bound.find(name); ok {
		return value
	}
	if name != savedName {
		return types.NewErr("there is no %s here", publicNames[name])
	}
	var saved map[string]any
	var err error
	if ev.in.Saved != nil {
		ev.offTheClock(func() { saved, err = ev.in.Saved() })
	}
	if err != nil {
		ev.meter.abort(fmt.Errorf("saved: %w", err))
	}
	return types.DefaultTypeAdapter.NativeToValue(saved)
}

var publicNames = map[string]string{elementName: "item", responseName: "response", deletesAtName: "deletesAt", prunedName: "pruned"}

// JSON evaluates to plain JSON, as a template that is one ${} does.
func (ev *Eval) JSON(e *Expr) (any, error) {
	value, err := ev.decide(e, nil)
	if err != nil {
		return nil, err
	}
	return e.plain(value, asJSON)
}

// Items evaluates to a list of plain JSON. A missing list is an error, and never an empty one.
// An element of an input may lack the fields that no expression reads.
func (ev *Eval) Items(e *Expr) ([]any, error) {
	value, err := ev.decide(e, nil)
	if err != nil {
		return nil, err
	}
	value = unwrapOptional(value)
	if value == nil {
		return nil, e.errorf("gives an empty optional, not a list: add .orValue([])")
	}
	if _, isList := value.(traits.Lister); !isList {
		return nil, e.errorf("gives %s, not a list", typeName(value))
	}
	plain, err := e.plain(value, asJSON)
	items, _ := plain.([]any)
	return items, err
}
