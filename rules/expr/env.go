// Package expr compiles and evaluates the CEL expressions and ${} templates of
// a rule. Beyond a result it tells which fields an expression reads, when its
// result can next change, and which clause decided it.
//
// An expression is parsed, has its names resolved (names.go), is type-checked,
// has its reads (trace.go) and its secrets (flow.go) traced, and has its calls routed through guarded
// operations (lower.go) before cel-go plans it.
package expr

import (
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"k8s.io/apiserver/pkg/cel/library"
)

// Names that resolution puts into the syntax tree. No source can spell them, so none can shadow them.
const (
	objectName     = "@object"
	namespaceName  = "@namespaceObject"
	itemName       = "@item"
	elementName    = "@element"
	responseName   = "@response"
	echoesName     = "@echoes"
	savedName      = "@saved"
	deletesAtName  = "@deletesAt"
	prunedName     = "@pruned"
	nowName        = "@now"
	evalName       = "@eval"
	variablePrefix = "@variable:"
	relatedCall    = "@related"
	optionalCall   = "@optional"
)

type environment struct {
	*cel.Env
	// bindings are the libraries' implementations, by overload ID and by function name.
	bindings map[string]*functions.Overload
}

// baseEnvironment is not the API server's own, whose cost tracking is quadratic in the length of a list.
var baseEnvironment = sync.OnceValue(func() environment {
	object := cel.MapType(cel.StringType, cel.DynType)
	declare := func(name string, result *cel.Type, args ...*cel.Type) cel.EnvOption {
		return cel.Function(name, cel.Overload(name+"_"+args[0].TypeName(), args, result))
	}
	env, err := cel.NewEnv(
		cel.EagerlyValidateDeclarations(true),
		cel.DefaultUTCTimeZone(true),
		cel.CrossTypeNumericComparisons(true),
		cel.OptionalTypes(),
		cel.Macros(optionalMapMacro("optMap", true), optionalMapMacro("optFlatMap", false)),
		cel.ASTValidators(cel.ValidateRegexLiterals()),
		ext.Strings(ext.StringsVersion(2), ext.StringsMaxPrecision(100)),
		ext.Lists(ext.ListsVersion(3)),
		ext.Sets(),
		ext.Bindings(ext.BindingsVersion(0)),
		ext.TwoVarComprehensions(),
		library.Lists(library.ListsVersion(1)),
		library.Regex(),
		library.Quantity(),
		library.SemverLib(library.SemverVersion(1)),
		library.URLs(),
		library.IP(),
		library.CIDR(),
		library.Format(),
		ext.Encoders(ext.EncodersVersion(0)),
		ext.Math(ext.MathVersion(2)),

		cel.Variable(objectName, object),
		cel.Variable(itemName, object),
		cel.Variable(elementName, cel.DynType),
		cel.Variable(responseName, object),
		cel.Variable(savedName, object),
		cel.Variable(deletesAtName, cel.TimestampType),
		cel.Variable(prunedName, cel.ListType(cel.StringType)),
		cel.Variable(namespaceName, cel.DynType),
		cel.Variable(nowName, cel.TimestampType),
		declare(relatedCall, cel.ListType(cel.DynType), cel.StringType),
		declare(optionalCall, cel.OptionalType(cel.DynType), cel.DynType),
		declare("age", cel.DurationType, cel.TimestampType),
		declare("age", cel.DurationType, cel.StringType),
		declare("condition", object, object, cel.StringType),
		declare("expiry", cel.OptionalType(cel.TimestampType), object, cel.ListType(cel.StringType)),
		declare("toJson", cel.StringType, cel.DynType),
		declare("fromJson", cel.DynType, cel.StringType),
		declare("fromJson", cel.DynType, cel.BytesType),
		declare("fromYaml", cel.DynType, cel.StringType),
		declare("fromYaml", cel.DynType, cel.BytesType),
		cel.Function("reveal", cel.Overload("reveal_any", []*cel.Type{cel.TypeParamType("T")}, cel.TypeParamType("T"))),
		declare("hash", cel.StringType, cel.DynType),
		declare("sha256", cel.StringType, cel.StringType),
		declare("sha256", cel.StringType, cel.BytesType),
		declare("toYaml", cel.StringType, cel.DynType),
		declare(randomCall, cel.StringType, cel.IntType),
		declare("ready", cel.BoolType, cel.DynType),
		declare("merge", object, object, object),
		cel.Function("omit", cel.Overload("omit_nothing", nil, cel.DynType, cel.FunctionBinding(func(...ref.Val) ref.Val { return omitted{} }))),
		declareObjectFunctions,
	)
	if err != nil {
		panic(fmt.Sprintf("declaring the CEL environment: %v", err))
	}
	bindings := map[string]*functions.Overload{}
	for _, function := range env.Functions() {
		overloads, err := function.Bindings()
		if err != nil {
			panic(fmt.Sprintf("binding the CEL function %s: %v", function.Name(), err))
		}
		for _, overload := range overloads {
			bindings[overload.Operator] = overload
		}
	}
	return environment{env, bindings}
})

// optionalMapMacro replaces a stock macro that copies its target, so that a chain of 30 takes gigabytes to parse.
func optionalMapMacro(name string, wrapResult bool) cel.Macro {
	return cel.ReceiverMacro(name, 2, func(f cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
		if args[0].Kind() != ast.IdentKind {
			return nil, f.NewError(args[0].ID(), "the first operand of "+name+"() must be a name")
		}
		bind := func(name string, value, body ast.Expr) ast.Expr {
			return f.NewComprehension(f.NewList(), "#unused", name, value, f.NewLiteral(types.False), f.NewIdent(name), body)
		}
		const held = "@target"
		result := bind(args[0].AsIdent(), f.NewMemberCall("value", f.NewIdent(held)), args[1])
		if wrapResult {
			result = f.NewCall("optional.of", result)
		}
		return bind(held, target,
			f.NewCall(operators.Conditional, f.NewMemberCall("hasValue", f.NewIdent(held)), result, f.NewCall("optional.none"))), nil
	})
}
