// Package progress is the only owner of a rule's annotation on an object: its timer, finished steps,
// saved values and notices. An Annotation reads it, and a Record changes it.
package progress

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules/expr"
)

// Annotation says under which names a rule keeps its progress, and what of that still counts.
type Annotation struct {
	Owner Owner
	// KnownAs has the rule's name, and then its former names.
	KnownAs []string
	// Used is set if the rule stores anything, and Notices if it gives any.
	Used, Notices bool
	// Registers is set if its actions save values, or make calls that its cleanup undoes.
	Registers bool
	// Whens has, for each such action with an id, the hash of its when, or "" if it has none.
	Whens map[string]string
	// Condition is the rule's ConditionHash. A timer counts only if it started under that, and since ActiveSince.
	Condition   string
	ActiveSince time.Time
	// FormerIDs maps the ID that an action had, before it was given one, to that which it has now.
	FormerIDs map[string]string
	// DryTimers is set for a dry rule, which writes no annotation.
	DryTimers *DryTimers
}

func (a *Annotation) key(obj kube.Object) string {
	return a.Owner.keyOf(obj, a.KnownAs[0])
}

// keys are the rule's annotations on an object, under any of its names.
func (a *Annotation) keys(obj kube.Object) (keys []string) {
	if !a.Used || len(obj.Map("metadata", "annotations")) == 0 {
		return nil
	}
	for _, name := range a.KnownAs {
		if key := a.Owner.keyOf(obj, name); obj.Field("metadata", "annotations", key) != nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// Erased is a patch of annotations that removes all of the rule's.
func (a *Annotation) Erased(obj kube.Object) map[string]any {
	annotations := map[string]any{}
	for _, key := range a.keys(obj) {
		annotations[key] = nil
	}
	return annotations
}

// read decodes the first of the annotations. One that is corrupt, or that someone else wrote, counts
// as none. That can only restart a timer or repeat a call. The timer is void unless Condition is set.
func (a *Annotation) read(obj kube.Object) (progress state.Progress, err error) {
	keys := slices.DeleteFunc(a.keys(obj), func(key string) bool { return Foreign(obj, key) })
	if len(keys) > 0 {
		progress, err = state.Decode[state.Progress](obj.Text("metadata", "annotations", keys[0]))
	}
	if errors.Is(err, state.ErrNewer) {
		return progress, fmt.Errorf("the annotation %s %w", keys[0], err)
	}
	if progress.Condition != a.Condition || progress.Since.Before(a.ActiveSince) || len(keys) > 0 && !ours(obj, keys[0]) {
		progress.Condition = ""
	}
	a.renumber(&progress)
	if a.DryTimers != nil && progress.Condition == "" {
		a.DryTimers.restore(&progress, a.Condition, obj.UID())
	}
	return progress, nil
}

// Saved returns the values that calls have stored on an object.
func (a *Annotation) Saved(obj kube.Object) (map[string]json.RawMessage, error) {
	progress, err := a.read(obj)
	return progress.Saved, err
}

// TimerStart is when the `for` timer of an object began; zero if none runs.
func (a *Annotation) TimerStart(item kube.Item) time.Time {
	if a.DryTimers != nil {
		if timer, known := a.DryTimers.running.Load(item.Key); known {
			return timer.(dryTimer).since
		}
	}
	progress, _ := a.read(item.Object) // The object's own reconcile reports what is wrong with it.
	return timerStart(progress)
}

func timerStart(progress state.Progress) time.Time {
	if progress.Condition == "" {
		return time.Time{}
	}
	return progress.Since
}

// renumber credits an action that has been given an id with what it had done before.
func (a *Annotation) renumber(progress *state.Progress) (changed bool) {
	current := func(id string) string {
		action := ActionOf(id)
		if given, known := a.FormerIDs[action]; known {
			changed = true
			return given + id[len(action):]
		}
		return id
	}
	for i, id := range progress.Done {
		progress.Done[i] = current(id)
	}
	progress.Started, progress.Notices = rekeyed(progress.Started, current), rekeyed(progress.Notices, current)
	return changed
}

func rekeyed[V any](entries map[string]V, key func(string) string) map[string]V {
	if entries == nil {
		return nil
	}
	result := make(map[string]V, len(entries))
	for old, value := range entries {
		result[key(old)] = value
	}
	return result
}

// ActionOf returns the ID of the action that an ID is of, or of one of whose elements.
func ActionOf(id string) string {
	action, _, _ := strings.Cut(id, ".")
	return action
}

// ForeignReason explains the removal of an annotation that is Foreign.
const ForeignReason = "another writer has put it there"

// AuthorFields is what Foreign reads.
func AuthorFields(instance string) *expr.Fields {
	fields := &expr.Fields{}
	managers := fields.At("metadata", "managedFields")
	managers.Add("manager")
	managers.At("fieldsV1", "f:metadata", "f:annotations").Prefixes = []string{"f:" + state.AnnotationPrefix(instance)}
	return fields
}

// regrouped are the names under which the API server files fields whose managers it has dropped.
var regrouped = []string{"ancient-changes", "before-first-apply"}

// Foreign reports whether someone else than tend last wrote an annotation. A rollback or a saved manifest
// can bring an old one back under the same UID. Where the server has lost track of the writer, nobody can tell.
func Foreign(obj kube.Object, annotation string) bool {
	return !ours(obj, annotation) && slices.ContainsFunc(obj.WritersOf("annotations", annotation), func(entry kube.Object) bool {
		return !slices.Contains(regrouped, entry.Text("manager"))
	})
}

// ours reports whether tend is known to have written an annotation, or the server tracks no field managers at all.
func ours(obj kube.Object, annotation string) bool {
	return len(obj.List("metadata", "managedFields")) == 0 ||
		slices.ContainsFunc(obj.WritersOf("annotations", annotation), func(entry kube.Object) bool { return entry["manager"] == state.FieldManager })
}
