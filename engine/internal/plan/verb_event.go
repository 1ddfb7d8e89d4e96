package plan

import (
	"fmt"

	"github.com/kubetend/tend/rules"
)

// The API server's limits for an Event.
const (
	maxEventReason = 128
	// MaxEventMessage is in bytes.
	MaxEventMessage = 1024
)

// event never holds anything back, so it reports its own errors.
func (e entry) event(verb *rules.Event) error {
	if err := e.raise(verb); err != nil {
		e.fail(e.rule.Name, fmt.Errorf("event: %w", err), "")
	}
	return nil
}

func eventIdentity(dry bool) string {
	if dry {
		return "would raise"
	}
	return "raised"
}

func (e entry) raise(verb *rules.Event) error {
	if e.Memory.recall(e.id(), e.item.key).done == eventIdentity(e.rule.dry) {
		e.trace("event: already raised")
		return nil
	}
	texts, err := e.texts(verb.Type, verb.Reason, verb.Message)
	if err != nil {
		return err
	}
	notice := &Notice{Type: texts[0], Reason: Truncate(texts[1], maxEventReason), Message: Truncate(texts[2], MaxEventMessage)}
	if notice.Type != "Normal" && notice.Type != "Warning" {
		return fmt.Errorf("the type is %q, not Normal or Warning", Truncate(notice.Type, 100))
	}
	change := e.change(Event, notice.Type+" "+notice.Reason)
	if notice.Message != "" {
		change.Reason += ": " + notice.Message
	}
	change.Event = notice
	_, err = e.write(e.id(), change, nil)
	return err
}
