package expr

import (
	"cmp"
	"slices"

	"github.com/google/cel-go/common/types/ref"
)

// Defaults says which defaults of orValue an expression falls back on: "object.spec.replicas is missing, so its default 1 was used".
func (ev *Eval) Defaults(e *Expr) []string {
	// Variables are computed again, so that their defaults count. Look-ups are not.
	again := NewEval(ev.in)
	again.bound = ev.bound
	again.memo = &memo{namespace: ev.remembered().namespace, lookups: ev.remembered().lookups, defaults: new([]string)}
	if _, err := again.run(e); err != nil || ev.Exposure().of(e.seen.with(taintOf(e.flow))) != Public {
		return nil
	}
	return *again.memo.defaults
}

// notingDefault passes on the operand of orValue, which is evaluated only if it is needed.
func notingDefault(path string) operation {
	return func(ev *Eval, args operands) ref.Val {
		if m := ev.memo; m != nil && m.defaults != nil && len(*m.defaults) < maxReasons {
			note := cmp.Or(path, "a value") + " is missing, so its default " + show(args[0]) + " was used"
			if !slices.Contains(*m.defaults, note) {
				*m.defaults = append(*m.defaults, note)
			}
		}
		return args[0]
	}
}
