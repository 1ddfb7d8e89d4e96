package plan

import (
	"fmt"

	"github.com/kubetend/tend/rules"
)

// entry is one action applied to one item: the object itself or a target.
type entry struct {
	*pass
	item         item
	action       *rules.Action
	view         *view
	confirmation *confirmation
}

// perform is the table of verbs. Finalizers and cleanups have phases of their own.
func (p *pass) perform(e entry) error {
	switch verb := e.action.Verb.(type) {
	case *rules.Delete:
		return e.delete(verb)
	case *rules.DeleteExpired:
		return e.deleteExpired(verb)
	case *rules.SetCondition:
		return e.setCondition(verb)
	case *rules.RemoveCondition:
		return e.removeCondition(verb)
	case *rules.Patch:
		return e.patch(verb)
	case *rules.Create:
		return e.create(verb)
	case *rules.Event:
		return e.event(verb)
	case *rules.HTTP:
		return e.http(verb)
	case *rules.Job:
		return e.job(verb)
	case *rules.Wait:
		return e.wait(verb)
	}
	return fmt.Errorf("the verb %s cannot run here", e.action.Verb.Name())
}

// celItem is the value of `item` in the entry's expressions.
func (e entry) celItem() map[string]any {
	if e.action.Target == "" {
		return nil
	}
	return e.item.obj
}

// change starts a change to the entry's item.
func (e entry) change(action Action, reason string) *Change {
	return &Change{Action: action, Reason: reason, Key: e.item.key, Object: e.item.obj}
}

func (e entry) id() entryID { return e.entryID(e.action) }

func (e entry) wait(verb *rules.Wait) error {
	passed, err := e.view.holds("wait", verb.Until)
	if err != nil {
		return err
	}
	if !passed {
		// The source, not its values: they change, and status would be rewritten each time.
		return heldError("until " + verb.Until.Source())
	}
	e.gates = append(e.gates, gate{e.view, verb.Until, true})
	return nil
}
