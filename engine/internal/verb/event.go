package verb

import (
	"fmt"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// maxEventReason is the API server's limit.
const maxEventReason = 128

type event struct{ *rules.Event }

func (v event) Decide(in Input) (Decision, error) {
	texts, err := in.texts(v.Type, v.Reason, v.Message)
	if err != nil {
		return Decision{}, err
	}
	op := change.Event{Type: texts[0], Reason: kube.Truncate(texts[1], maxEventReason), Message: kube.Truncate(texts[2], change.MaxEventMessage)}
	if op.Type != "Normal" && op.Type != "Warning" {
		return Decision{}, fmt.Errorf("the type is %q, not Normal or Warning", kube.Truncate(op.Type, 100))
	}
	reason := op.Type + " " + op.Reason
	if op.Message != "" {
		reason += ": " + op.Message
	}
	return in.change(change.KindEvent, reason, op), nil
}
