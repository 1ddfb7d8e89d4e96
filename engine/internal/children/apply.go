// Package children keeps the objects of an apply action equal to their template, and knows which of them
// are the action's own. It deletes nothing: it returns an inventory, from which package removal picks the prunes.
package children

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/verb"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

// Applier is an apply action, bound to the type of its objects.
type Applier struct {
	verb.Create
	spec    *rules.Apply
	reads   *expr.Fields
	of      *kube.Type
	binding verb.Binding
}

// NewApplier binds an apply action.
func NewApplier(v *rules.Apply, b verb.Binding) *Applier {
	a := &Applier{Create: verb.NewCreate(&v.Create, b), spec: v, reads: &expr.Fields{}, binding: b}
	a.reads.Merge(v.Object.Shape())
	if text := a.reads.Children["stringData"]; text != nil {
		a.reads.At("data").Merge(text)
	}
	a.reads.Add("metadata", "managedFields")
	a.reads.Add("metadata", "labels", state.MakerLabel(b.Instance))
	if v.Owned {
		a.reads.Add("metadata", "ownerReferences")
	}
	a.of, _ = a.Makes() // Names reports why there is none.
	return a
}

// Reads implements verb.Maker.
func (a *Applier) Reads() *expr.Fields { return a.reads }

// Decide implements verb.Verb.
func (a *Applier) Decide(in verb.Input) (verb.Decision, error) {
	key, err := a.Names(in)
	if err != nil {
		return verb.Decision{}, err
	}
	decision, err := a.decide(in, key)
	if err != nil && !change.IsGeneral(err) {
		err = fmt.Errorf("%s: %w", key, err)
	}
	return decision, err
}

func (a *Applier) decide(in verb.Input, key kube.Key) (verb.Decision, error) {
	stored, err := in.Get(key)
	if err != nil {
		return verb.Decision{}, err
	}
	marks, err := a.ownership(in.Subject.Key, kube.Item{Key: key, Object: stored})
	switch {
	case err != nil:
		return verb.Decision{}, err
	case stored.Deleting():
		return verb.Decision{Wait: fmt.Sprintf("until %s, which is being deleted, is gone", key)}, nil
	case stored != nil && !marks.known && !a.spec.Adopt:
		return verb.Decision{}, fmt.Errorf("it exists and this entry did not make it%s, so it is left alone; adopt: true would take it over", a.madeFor(stored))
	case marks.adopted && a.spec.Adopt && stored.Labels().Has(state.MakerLabel(a.binding.Instance)):
		if marks.inherits, err = in.GivenUp(kube.Item{Key: key, Object: stored}); err != nil {
			return verb.Decision{}, err
		}
		marks.adopted = !marks.inherits
	}
	mask := a.Mask(in)
	op, err := a.operation(in, kube.Item{Key: key, Object: stored}, marks, mask)
	mask = maskWithoutStringData(a.of, mask)
	if err != nil {
		return verb.Decision{}, err
	}
	reason := "absent, and wanted by " + in.Subject.Key.String()
	if stored != nil {
		if reason, op.Handover, err = a.compare(op, marks, stored, mask); err != nil {
			return verb.Decision{}, err
		}
	}
	if reason == "" {
		in.Trace("apply: %s is up to date", key)
		return verb.Decision{}, nil
	}

	// A server that keeps no record of the apply would otherwise get it again and again.
	outcome := func(obj kube.Object) string {
		return state.HashJSON(op.Digest, obj.UID(), a.reads.Trim(obj.Merged(kube.Nest(nil, "metadata", "managedFields"))))
	}
	unsettled := fmt.Sprintf("apply: the API server does not store all that is applied to %s", key)
	if in.Settled != "" && in.Settled == outcome(stored) {
		in.Warn(unsettled)
		return verb.Decision{}, nil
	}
	return verb.Decision{
		Change: &change.Change{Kind: change.KindApply, Reason: reason, Key: key, Object: stored, Op: op, Mask: mask},
		Check: func(after kube.Object) (string, error) {
			marks.known, marks.inherits = true, false
			if left, _, err := a.compare(op, marks, after, mask); left == "" {
				return "", err
			}
			in.Warn(unsettled)
			return outcome(after), nil
		},
	}, nil
}

// operation is the apply of the rendered manifest, with tend's marks on it.
func (a *Applier) operation(in verb.Input, stored kube.Item, marks marks, mask change.Mask) (change.Apply, error) {
	obj, err := a.Manifest(in, stored)
	if err == nil {
		obj, err = withoutStringData(a.of, obj, mask)
	}
	if err != nil {
		return change.Apply{}, err
	}
	if a.of.HasStatus {
		if len(obj.Map("status")) > 0 {
			return change.Apply{}, errors.New("apply cannot write status; patch and setCondition can")
		}
		obj = obj.Merged(kube.Object{"status": nil})
	}
	// Nulls go. So do marks that the template has copied from another object.
	obj = kube.Object{}.Merged(obj)
	metadata := obj.Map("metadata")
	for _, field := range []string{"labels", "annotations"} {
		if obj.Map("metadata", field) == nil && metadata[field] != nil {
			return change.Apply{}, fmt.Errorf("metadata.%s must come out as a map", field)
		}
		maps.DeleteFunc(obj.Map("metadata", field), func(key string, _ any) bool {
			return strings.HasPrefix(key, state.AnnotationPrefix(a.binding.Instance))
		})
	}
	if !marks.adopted {
		obj = a.WithLineage(in.Subject, kube.Item{Key: stored.Key, Object: obj})
		obj = obj.Merged(kube.Nest(marks.makers[0].Label(), "metadata", "labels", state.MakerLabel(a.binding.Instance)))
	} else if owners := obj.List("metadata", "ownerReferences"); a.spec.Owned {
		// The garbage collector must not delete what pruning would spare.
		metadata["ownerReferences"] = slices.Clip(owners[:len(owners)-1])
	}
	record := state.Applied{In: cmp.Or(a.binding.Owner, marks.in), For: in.Subject.Key.String(), Digest: state.HashJSON(in.Subject.Object.UID(), obj), Adopted: marks.adopted}
	return change.Apply{
		Object:  obj.Merged(kube.Nest(record.String(), "metadata", "annotations", marks.annotation())),
		Manager: marks.makers[0].Manager(marks.child, marks.adopted), Digest: record.Digest,
		Replaceable: a.replaceable(stored.Object, marks, record.Digest),
	}, nil
}

// withoutStringData moves a Secret's stringData to data. The server would do so too, but then track no manager of it.
func withoutStringData(of *kube.Type, obj kube.Object, mask change.Mask) (kube.Object, error) {
	if !of.Is("", "secrets") {
		return obj, nil
	}
	data := map[string]any{}
	for _, field := range []string{"data", "stringData"} {
		// The server's own complaints would quote the value.
		if obj[field] != nil && obj.Map(field) == nil {
			return nil, fmt.Errorf("%s must come out as a map", field)
		}
		for key, value := range obj.Map(field) {
			switch text, isText := value.(string); {
			case !isText && value != nil:
				return nil, fmt.Errorf("%s must come out as text", mask.Cut(field+"."+key))
			case isText && field == "stringData":
				data[key] = base64.StdEncoding.EncodeToString([]byte(text))
			}
		}
	}
	if len(data) > 0 {
		obj = obj.Merged(kube.Object{"data": data})
	}
	return obj.Merged(kube.Object{"stringData": nil}), nil
}

// maskWithoutStringData makes the same move in a mask.
func maskWithoutStringData(of *kube.Type, mask change.Mask) change.Mask {
	if mask["stringData"] == nil || !of.Is("", "secrets") {
		return mask
	}
	if _, shown := mask.At("data"); shown != nil {
		return mask
	}
	return change.Mask(kube.Object(mask).Merged(kube.Object{"data": mask["stringData"]}))
}

// compare says why the stored object needs the apply, if it does, and what must be handed over first.
func (a *Applier) compare(op change.Apply, marks marks, stored kube.Object, mask change.Mask) (reason string, handover kube.Object, err error) {
	managers, err := stored.Managers()
	if err != nil {
		return "", nil, err
	}
	handed, foreign := a.handOver(managers, op.Manager, marks)
	if handed != nil {
		// Without its record the object is applied to again, should only this patch get through.
		handover = kube.Object{"metadata": map[string]any{
			"managedFields": kube.ManagedFields(handed), "annotations": map[string]any{marks.annotation(): nil},
		}}
		if marks.predecessor != "" {
			// By this label it is found again, should the apply be refused.
			handover = handover.Merged(kube.Nest(marks.makers[0].Label(), "metadata", "labels", state.MakerLabel(a.binding.Instance)))
		}
	}
	record, _ := state.DecodeApplied(stored.Text("metadata", "annotations", marks.annotation())) // ownership has read it.
	switch {
	case marks.inherits:
		return "takes it over", handover, nil
	case !marks.known:
		return "adopts it", handover, nil
	case len(foreign) > 0:
		return "removes " + mask.Paths(foreign), handover, nil
	case record.Digest != op.Digest || record.In == "" && a.binding.Owner != "" || handed != nil:
		return "brings it up to date", handover, nil
	}
	if paths := drifted(op, stored, managers); len(paths) > 0 {
		return "restores " + mask.Paths(paths), nil, nil
	}
	return "", nil, nil
}
