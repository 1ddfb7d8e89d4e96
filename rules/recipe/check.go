package recipe

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/yamldoc"
)

// newCheck rewrites a copy of a rule so that it deletes at once whatever it would ever take for waste.
func newCheck(rule *yaml.Node, reason string, marks marks) (Check, error) {
	check := Check{Reason: reason}
	check.tree = check.unmarked(rule, "", marks)
	if name := yamldoc.Child(rule, "name"); name != nil {
		check.Rule = name.Value
	}
	remove(check.tree, "for", "window", "limit", "dryRun", "reportTo", "renamedFrom")
	if match := yamldoc.Child(check.tree, "match"); match != nil && len(match.Content) == 0 {
		remove(check.tree, "match")
	}
	actions := yamldoc.Child(check.tree, "actions")
	if actions == nil {
		return check, errDeletesNothing
	}
	return check, check.keepDeletes(actions, marks)
}

var errDeletesNothing = errors.New("a rule that is marked as waste must delete")

// unmarked copies the value of a key, without what is marked as an opt-in or an age.
func (c *Check) unmarked(n *yaml.Node, key string, marks marks) *yaml.Node {
	copied := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Line: n.Line}
	if n.Kind == yaml.ScalarNode && n.Style&yaml.FoldedStyle != 0 {
		copied.Style = yaml.DoubleQuotedStyle // To fold it again would add line breaks.
	}
	if n.Kind == yaml.SequenceNode {
		for _, element := range n.Content {
			copied.Content = append(copied.Content, c.unmarked(element, "", marks))
		}
	}
	for name, value := range yamldoc.Entries(n) {
		optIn := marks.has(name.Line, markOptIn)
		c.OptIn = c.OptIn || optIn
		switch {
		case !optIn && !marks.has(name.Line, markAge):
			value = c.unmarked(value, name.Value, marks)
		case key == "variables":
			value = &yaml.Node{Kind: yaml.ScalarNode, Value: "true"}
		default:
			continue
		}
		copied.Content = append(copied.Content, c.unmarked(name, "", marks), value)
	}
	return copied
}

// keepDeletes leaves the entries that delete, and those that hold a delete back.
func (c *Check) keepDeletes(actions *yaml.Node, marks marks) error {
	var kept []*yaml.Node
	deletes := false
	for _, entry := range actions.Content {
		for verb, options := range yamldoc.Entries(entry) {
			switch verb.Value {
			case "http":
				if yamldoc.Child(options, "save") != nil || yamldoc.Child(options, "expect") != nil {
					return errors.New("a rule that rests on the answer of an endpoint cannot be scanned")
				}
			case "wait":
				kept = append(kept, entry)
			case "delete", "deleteExpired", "evict":
				c.deleteAtOnce(verb, options, marks)
				kept, deletes = append(kept, entry), true
			}
		}
	}
	actions.Content = kept
	if !deletes {
		return errDeletesNothing
	}
	return nil
}

func (c *Check) deleteAtOnce(verb, options *yaml.Node, marks marks) {
	remove(options, "notice", "archive")
	if verb.Value == "evict" {
		verb.Value = "delete"
	}
	for key, value := range yamldoc.Entries(options) {
		switch {
		case key.Value == "at", key.Value == "after" && marks.has(key.Line, markKeep):
			c.Dated = true
		case key.Value == "after":
			value.Value = "0s"
		}
	}
}

func remove(mapping *yaml.Node, keys ...string) {
	var kept []*yaml.Node
	for key, value := range yamldoc.Entries(mapping) {
		if !slices.Contains(keys, key.Value) {
			kept = append(kept, key, value)
		}
	}
	mapping.Content = kept
}
