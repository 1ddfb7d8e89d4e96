package verb

import (
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/rules"
)

func evict(v *rules.Evict) Verb {
	return Verb{Decide: func(in Input) (Decision, error) {
		if in.Item.Object.Deleting() {
			return Decision{}, nil
		}
		return in.change(change.KindEvict, in.Selection(), change.Evict{GracePeriodSeconds: v.GracePeriodSeconds}), nil
	}}
}
