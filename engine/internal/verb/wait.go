package verb

import "github.com/kubetend/tend/rules"

type wait struct{ *rules.Wait }

func (v wait) Decide(in Input) (Decision, error) {
	if passed, err := in.Test("wait", v.Until); passed || err != nil {
		return Decision{}, err
	}
	// The source, not its values: they change, and status would be rewritten each time.
	return Decision{Wait: "until " + v.Until.Source()}, nil
}
