package sim

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// Edit is one field that a change writes, or one part of a call or an Event.
// From and To are plain JSON, and nil where the field is absent. What comes from a Secret is hidden.
type Edit struct {
	Path string `json:"path"`
	From any    `json:"from,omitempty"`
	To   any    `json:"to,omitempty"`
}

var (
	plainKey = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	// bookkeeping matches the path of a state annotation, and of what marks an applied object.
	bookkeeping = regexp.MustCompile(`^metadata\.(managedFields|(annotations|labels)\["[^"/]+\.kubetend\.io/)`)
)

// secretFields are those in which objects of a type may have the data of a Secret. A set may be nil.
func secretFields(t *kube.Type, sets ...*rules.Set) *expr.Fields {
	fields := &expr.Fields{}
	if t.Is("", "secrets") {
		fields.Add("data")
		fields.Add("stringData")
		for _, key := range expr.CopiesOfData {
			fields.Add("metadata", "annotations", key)
		}
	}
	for _, set := range sets {
		if set != nil {
			fields.Merge(set.WrittenSecrets(rules.Resource{Group: t.Group, Resource: t.Resource}))
		}
	}
	return fields
}

// secrecy is what to hide at one path of a diff.
type secrecy struct {
	// mask is for the new values, and stored for the old ones. With all set, stored is for the new ones too.
	mask   change.Mask
	stored *expr.Fields
	all    bool
}

func (s secrecy) storedAt(key string) *expr.Fields {
	if s.stored == nil {
		return nil
	}
	return s.stored.Child(key)
}

// diff hides what the change's mask does, and the old values of some fields.
func diff(c *change.Change, stored *expr.Fields) []Edit {
	var before kube.Object
	after := c.Content()
	switch op := c.Op.(type) {
	case change.MergePatch:
		before, after = c.Object, c.Object.Merged(op.Patch)
	case change.Apply:
		if applied, err := memory.Applied(c.Key.Type, c.Object, op); err == nil {
			before, after = c.Object, applied
		}
	case change.Event:
		after = kube.Object{"type": op.Type, "reason": op.Reason, "message": op.Message}
	case change.HTTP:
		after = describeRequest(op)
	}
	hide := secrecy{c.Mask, stored, c.Key.Type.Is("", "secrets") && c.Op.Effects().Stores}
	return slices.DeleteFunc(compare(nil, "", map[string]any(before), map[string]any(after), hide), func(edit Edit) bool {
		return bookkeeping.MatchString(edit.Path)
	})
}

func hideIfSet(value any) any {
	if value == nil {
		return nil
	}
	return expr.HiddenText
}

func describeRequest(request change.HTTP) kube.Object {
	address, _ := request.Address(nil) // The planner has put it together once already.
	described := kube.Object{"method": request.Method, "url": address}
	for name, value := range request.Headers {
		described = described.Merged(kube.Nest(value.String(), "headers", name))
	}
	var body any
	if text := request.VisibleBody(); json.Unmarshal(text, &body) != nil && len(text) > 0 {
		body = string(text)
	}
	described["body"] = body
	return described
}

// compare appends the leaves at which two values differ.
func compare(edits []Edit, path string, from, to any, hide secrecy) []Edit {
	if reflect.DeepEqual(from, to) {
		return edits
	}
	fromEntries, fromIsMap := entries(path, from)
	toEntries, toIsMap := entries(path, to)
	if !fromIsMap || !toIsMap || len(fromEntries)+len(toEntries) == 0 && path != "" {
		if hide.stored != nil {
			from = hideIfSet(from)
		}
		if hide.stored != nil && hide.all {
			to = hideIfSet(to)
		}
		return append(edits, Edit{path, from, to})
	}
	if _, whole := hide.mask.At(""); whole != nil && path == "" {
		return append(edits, Edit{Path: expr.HiddenText, To: whole})
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(fromEntries)), maps.Keys(toEntries))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		inner := path + "." + key
		switch {
		case !plainKey.MatchString(key):
			inner = path + "[" + strconv.Quote(key) + "]"
		case path == conditionsPath:
			inner = path + "[" + key + "]"
		case path == "":
			inner = key
		}
		below, shown := hide.mask.At(key)
		switch from, to := fromEntries[key], toEntries[key]; {
		case shown == nil:
			edits = compare(edits, inner, from, to, secrecy{below, hide.storedAt(key), hide.all})
		case !reflect.DeepEqual(from, to):
			edits = append(edits, Edit{inner, hideIfSet(from), shown})
		}
	}
	return edits
}

const conditionsPath = "status.conditions"

// entries returns a map, an absent value as an empty one, and conditions by their type.
func entries(path string, value any) (map[string]any, bool) {
	list, isList := value.([]any)
	if !isList || path != conditionsPath {
		entries, isMap := value.(map[string]any)
		return entries, isMap || value == nil
	}
	byType := map[string]any{}
	for _, element := range list {
		condition, _ := element.(map[string]any)
		byType[kube.Object(condition).Text("type")] = map[string]any(kube.Object(condition).Merged(kube.Object{"type": nil}))
	}
	return byType, len(byType) == len(list)
}
