package verb

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// Status writes the fields of a rule's status, in one request with its condition.
type Status struct {
	// Values has each field whole, and nil for one that is left out.
	Values kube.Object
	// Condition, if set, decides on the condition of the type ConditionType.
	Condition     Verb
	ConditionType string
	// Observed is set if the rule has a verdict on the object's generation.
	Observed bool
	// Withdraws is set if the fields go with the condition, and stay if that has become another rule's.
	Withdraws bool
}

// Decide implements Verb.
func (v Status) Decide(in Input) (decision Decision, err error) {
	var settled string
	in.Settled, settled, _ = strings.Cut(in.Settled, " ")
	if v.Condition != nil {
		decision, err = v.Condition.Decide(in)
	}
	if err != nil || v.Withdraws && decision.Change == nil {
		return Decision{}, err
	}
	stored := in.Item.Object.Map("status")
	patch := replacing(stored, v.Values)
	different := differences(patch, stored, []string{"status"})
	if digest, warning := v.outcome(in.Item.Object); settled != "" && settled == digest {
		different = nil
		warn(in, warning)
	}
	if generation, due := v.generation(in, decision.Change != nil); due {
		patch["observedGeneration"] = generation
		// A schema may drop it, so its absence alone is no reason to write.
		if observed, kept := stored["observedGeneration"]; kept && observed != generation {
			different = append(different, difference{Path: "status.observedGeneration"})
		}
	}
	op := change.MergePatch{Patch: kube.Object{"status": map[string]any(patch)}}
	if in.Item.Key.Type.HasStatus {
		op.Subresource = "status"
	}
	switch {
	case decision.Change != nil:
		patch["conditions"] = decision.Change.Content().Field("status", "conditions")
		decision.Change.Op = op
	case len(different) > 0:
		decision = in.change(change.KindStatus, "sets "+pathsOf(different, nil), op)
	default:
		return Decision{}, nil
	}
	checkCondition := decision.Check
	decision.Check = func(after kube.Object) (settled string, err error) {
		settled = in.Settled
		if checkCondition != nil {
			settled, err = checkCondition(after)
		}
		digest, warning := v.outcome(after)
		warn(in, warning)
		return strings.TrimRight(settled+" "+digest, " "), err
	}
	return decision, nil
}

func warn(in Input, warning string) {
	if warning != "" {
		in.Warn(warning)
	}
}

// generation is what observedGeneration is to be. Beside the condition of an earlier generation, it would pass that off as current.
func (v Status) generation(in Input, writesCondition bool) (generation int64, due bool) {
	of := in.Item.Key.Type
	generation, counted := in.Item.Object.Field("metadata", "generation").(int64)
	// That of a built-in type is its own controller's.
	if _, builtin := rules.FindBuiltin(of.Group, of.Resource); builtin || !counted || !of.HasStatus || !v.Observed {
		return 0, false
	}
	condition, _ := in.Item.Object.Condition(v.ConditionType)
	observed, tracked := condition["observedGeneration"].(int64)
	return generation, writesCondition || !tracked || observed == generation
}

// outcome identifies what the server has made of the values, and says what it has dropped. Both are empty if it has stored them as they are.
func (v Status) outcome(obj kube.Object) (digest, warning string) {
	stored := obj.Map("status")
	left := differences(replacing(stored, v.Values), stored, []string{"status"})
	if len(left) > 0 {
		digest = state.HashJSON(v.Values, left)
	}
	if left = slices.DeleteFunc(left, difference.expected); len(left) > 0 {
		warning = fmt.Sprintf("status: the API server stores other values than were sent for %s; check the type's schema", pathsOf(left, nil))
	}
	return digest, warning
}

// replacing is the merge patch that gives each key of wanted its value whole, without the keys that stored has below it.
func replacing(stored, wanted kube.Object) kube.Object {
	patch := kube.Object{}
	for key, value := range wanted {
		patch[key] = value
		if entries, isMap := value.(map[string]any); isMap {
			below := replacing(stored.Map(key), entries)
			for stale := range stored.Map(key) {
				if _, kept := entries[stale]; !kept {
					below[stale] = nil
				}
			}
			patch[key] = map[string]any(below)
		}
	}
	return patch
}
