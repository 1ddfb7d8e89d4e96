package expr

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
)

// operands are those of one call, the target first; the rest are nil. An array, unlike a slice, needs no allocation.
type operands [4]ref.Val

// operation implements a call. None of its operands is an error.
type operation func(*Eval, operands) ref.Val

type operationNode struct {
	id   int64
	args []interpreter.InterpretableV2
	call operation
}

func (n *operationNode) ID() int64 { return n.id }

func (n *operationNode) Eval(vars interpreter.Activation) ref.Val {
	return n.Exec(interpreter.AsFrame(vars))
}

func (n *operationNode) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	var args operands
	for i, arg := range n.args {
		args[i] = arg.Exec(frame)
		if types.IsError(args[i]) {
			return args[i]
		}
	}
	return n.call(evalOf(frame), args)
}

// pollNode asks for another evaluation in a minute, whether its operand gives a value or an error.
type pollNode struct{ interpreter.InterpretableV2 }

func (n pollNode) Eval(vars interpreter.Activation) ref.Val { return n.Exec(interpreter.AsFrame(vars)) }

func (n pollNode) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	ev := evalOf(frame)
	ev.next.noteMinuteAfter(ev.in.Now)
	return n.InterpretableV2.Exec(frame)
}

func evalOf(frame *interpreter.ExecutionFrame) *Eval {
	found, _ := frame.ResolveName(evalName)
	return found.(*Eval)
}

// libraryOperation calls a library's function. The checker may settle on the
// wrong overload for a value out of an object, so after an error the operands'
// actual types choose.
func libraryOperation(function string, overloadIDs []string, arity int) operation {
	byName := baseEnvironment().bindings[function]
	checked := byName
	if len(overloadIDs) == 1 && baseEnvironment().bindings[overloadIDs[0]] != nil {
		checked = baseEnvironment().bindings[overloadIDs[0]]
	}
	return func(_ *Eval, args operands) ref.Val {
		result := invoke(checked, args, arity)
		if types.IsError(result) && checked != byName {
			result = invoke(byName, args, arity)
		}
		if err, failed := result.(*types.Err); failed && strings.HasPrefix(err.Error(), "no such overload") {
			return wrongTypes(function, args)
		}
		return result
	}
}

func invoke(overload *functions.Overload, args operands, arity int) ref.Val {
	switch {
	case overload == nil || overload.OperandTrait != 0 && !args[0].Type().HasTrait(overload.OperandTrait):
	case arity == 1 && overload.Unary != nil:
		return overload.Unary(args[0])
	case arity == 2 && overload.Binary != nil:
		return overload.Binary(args[0], args[1])
	case overload.Function != nil:
		return overload.Function(slices.Clone(args[:arity])...)
	}
	return types.NewErr("no such overload")
}

// wrongTypesError names types and no value.
type wrongTypesError string

func (e wrongTypesError) Error() string { return string(e) }

func wrongTypes(function string, args operands) ref.Val {
	var names []string
	for _, arg := range args {
		if arg != nil {
			names = append(names, typeName(arg))
		}
	}
	return types.WrapErr(wrongTypesError(mismatch(function, "("+strings.Join(names, ", ")+")")))
}

func typeName(value ref.Val) string {
	name := strings.TrimSuffix(value.Type().TypeName(), "_type")
	return strings.ToLower(name[strings.LastIndexByte(name, '.')+1:])
}
