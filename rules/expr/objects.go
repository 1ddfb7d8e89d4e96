package expr

import (
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// objectFunction takes one object, of which it reads only some fields.
type objectFunction struct {
	result *cel.Type
	// reads are dotted paths.
	reads []string
	call  func(object map[string]any) ref.Val
}

var objectFunctions = map[string]objectFunction{
	"managed": {
		cel.BoolType, []string{"metadata.ownerReferences.uid", "metadata.labels", "metadata.annotations", "metadata.managedFields.manager"}, adapted(managed),
	},
	"toolKeys":      {cel.ListType(cel.StringType), []string{"metadata.labels", "metadata.annotations", "metadata.finalizers"}, adapted(toolKeys)},
	"commandWords":  {cel.ListType(cel.StringType), inPodSpecs(commandPaths), adapted(commandWords)},
	"configSources": {cel.MapType(cel.StringType, cel.BoolType), inPodSpecs(sourceReads()), adapted(configSources)},
	"helmObjects":   {cel.OptionalType(cel.ListType(cel.StringType)), []string{"data.release"}, helmObjects},
	"yieldReplicas": {cel.OptionalType(cel.ListType(cel.DynType)), []string{"metadata.managedFields"}, yieldReplicas},
}

func adapted[T any](call func(map[string]any) T) func(map[string]any) ref.Val {
	return func(object map[string]any) ref.Val { return types.DefaultTypeAdapter.NativeToValue(call(object)) }
}

func declareObjectFunctions(env *cel.Env) (*cel.Env, error) {
	for name, f := range objectFunctions {
		var err error
		if env, err = cel.Function(name, cel.Overload(name+"_map", []*cel.Type{cel.MapType(cel.StringType, cel.DynType)}, f.result))(env); err != nil {
			return nil, err
		}
	}
	return env, nil
}

func (f objectFunction) operation(name string) operation {
	return func(ev *Eval, args operands) ref.Val {
		object, isMap := asObject(ev, args[0])
		if !isMap {
			return wrongTypes(name, args)
		}
		ev.meter.spend(1)
		return f.call(object)
	}
}

func (f objectFunction) fields() *Fields {
	fields := &Fields{}
	for _, path := range f.reads {
		fields.Add(strings.Split(path, ".")...)
	}
	return fields
}

// valuesAt returns the values of one type at a path, which passes through lists.
func valuesAt[T any](value any, path []string) (found []T) {
	if list, is := value.([]any); is {
		for _, element := range list {
			found = append(found, valuesAt[T](element, path)...)
		}
		return found
	}
	if parent, is := value.(map[string]any); is && len(path) > 0 {
		return valuesAt[T](parent[path[0]], path[1:])
	}
	if typed, is := value.(T); is && len(path) == 0 {
		return []T{typed}
	}
	return nil
}

func objectsAt(object map[string]any, path ...string) []map[string]any {
	return valuesAt[map[string]any](object, path)
}

func textsAt(object map[string]any, path ...string) []string { return valuesAt[string](object, path) }

func mapAt(object map[string]any, path ...string) map[string]any {
	for _, key := range path {
		object, _ = object[key].(map[string]any)
	}
	return object
}
