package expr

import (
	"errors"
	"slices"
	"strings"
)

// Withhold words an error about what a template has just given, so that it quotes no data of a Secret.
func (ev *Eval) Withhold(t *Template, err error) error {
	if !slices.ContainsFunc(t.exprs(), ev.readsSecret) {
		return err
	}
	return errors.New("the value is not valid; the reason is withheld because it may quote the data of a Secret")
}

// readsSecret reports whether an expression may have seen the data of a Secret.
func (ev *Eval) readsSecret(e *Expr) bool {
	if readsData(e.reads.Object) && maybeSecret(ev.in.Object) {
		return true
	}
	for name, fields := range e.reads.Related {
		if !readsData(fields) {
			continue
		}
		if ev.item != nil && maybeSecret(ev.item) {
			return true
		}
		if found := ev.remembered().lookups[name]; found != nil && slices.ContainsFunc(found.items, maybeSecret) {
			return true
		}
	}
	return false
}

// readsData includes the annotation in which kubectl apply keeps a copy of the data.
func readsData(fields *Fields) bool {
	reads := func(path ...string) bool {
		at := fields
		for _, key := range path {
			if at != nil {
				at = at.Child(key)
			}
		}
		return at != nil
	}
	return reads("data") || reads("stringData") || reads("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
}

func maybeSecret(object map[string]any) bool {
	kind, _ := object["kind"].(string)
	return kind == "Secret" || kind == ""
}

// quotesNoValue recognises the errors that have only types, or a key that the expression spells out.
func quotesNoValue(e *Expr, err error) bool {
	if key, ok := strings.CutPrefix(err.Error(), "no such key: "); ok {
		return slices.ContainsFunc([]string{"." + key, "'" + key + "'", `"` + key + `"`}, func(spelling string) bool {
			return strings.Contains(e.source, spelling)
		})
	}
	_, namesOnlyTypes := errors.AsType[wrongTypesError](err)
	return namesOnlyTypes || err.Error() == "no such overload"
}
