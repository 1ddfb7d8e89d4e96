package verb

import (
	"cmp"

	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

type wait struct{ *rules.Wait }

func (v wait) Decide(in Input) (Decision, error) {
	passed, err := in.Test("wait", v.Until)
	if passed || err != nil && !expr.IsNotYet(err) {
		return Decision{}, err
	}
	texts, err := in.texts(v.Message)
	if expr.IsNotYet(err) {
		texts, err = []string{""}, nil
	}
	if err != nil {
		return Decision{}, err
	}
	// The source, not its values: they change, and status would be rewritten each time.
	return Decision{Wait: cmp.Or(texts[0], "until "+v.Until.Source())}, nil
}
