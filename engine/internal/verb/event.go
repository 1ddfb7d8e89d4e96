package verb

import (
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// maxEventReason is the API server's limit.
const maxEventReason = 128

var eventTypes = map[string]string{"Normal": "Normal", "Warning": "Warning"}

type event struct{ *rules.Event }

func (v event) Decide(in Input) (Decision, error) {
	kind, err := in.choice("type", v.Type, func(text string) string { return eventTypes[text] }, "Normal or Warning")
	if err != nil {
		return Decision{}, err
	}
	texts, err := in.texts(v.Reason, v.Message)
	if err != nil {
		return Decision{}, err
	}
	op := change.Event{Type: kind, Reason: kube.Truncate(texts[0], maxEventReason), Message: kube.Truncate(texts[1], change.MaxEventMessage)}
	reason := op.Type + " " + op.Reason
	if op.Message != "" {
		reason += ": " + op.Message
	}
	return in.change(change.KindEvent, reason, op), nil
}
