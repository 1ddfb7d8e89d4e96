package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubetend/tend/rules/expr"
)

// Action IDs and condition hashes are stored on objects. To change how they are
// made is to repeat finished steps and restart timers in every cluster that upgrades.

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:5])
}

// hasher makes the hashes of one rule from its text.
type hasher struct {
	// expressions are the scalars that were read as CEL.
	expressions map[*yaml.Node]bool
	// actionTexts counts the actions with each text so far.
	actionTexts map[string]int
}

// conditionKeys decide whether an object qualifies.
var conditionKeys = []string{"match", "related", "variables", "when", "keep"}

// stamp gives a rule its hashes.
func (h hasher) stamp(r *Rule, n *yaml.Node) {
	r.ConditionHash = shortHash(h.keysText(n, conditionKeys...))
	r.LimitHash = shortHash(r.ConditionHash + h.keysText(n, "resource", "limit"))
	r.LogicHash = shortHash(h.canonical(without(n, "name", "renamedFrom", "description", "dryRun")))
	// The digest tells 1 from "1", as a patch does. The stored hashes do not.
	sum := sha256.Sum256([]byte(h.flatText(n, func(n *yaml.Node) string { return n.Tag + counted(n.Value) })))
	r.Digest = hex.EncodeToString(sum[:])
}

// identify gives an action the ID under which its progress and its objects are known.
// It tells actions with the same text apart by counting them, so an action with other text changes no ID.
func (h hasher) identify(a *Action, n *yaml.Node) {
	role := "action "
	if a.isStep {
		role = "step "
	}
	text := role + h.canonical(without(n, "id"))
	h.actionTexts[text]++
	a.ID = shortHash(text + " " + strconv.Itoa(h.actionTexts[text]))
	if apply, is := a.Verb.(*Apply); is {
		text := h.selection(apply, n)
		h.actionTexts[text]++
		if h.actionTexts[text] == 1 {
			a.ID = shortHash(text)
		}
	}
	if a.GivenID != "" {
		a.ID, a.FormerID = shortHash("id "+a.GivenID), a.ID
	}
}

// selection is the text of what decides which objects the action yields. It leaves out their content,
// so that an action without an id keeps its objects when that is edited.
func (h hasher) selection(v *Apply, action *yaml.Node) string {
	text := "apply " + schema.FromAPIVersionAndKind(v.APIVersion, v.Kind).GroupKind().String()
	metadata := child(action, "apply", "object", "metadata")
	for _, n := range []*yaml.Node{child(metadata, "name"), child(metadata, "namespace"), child(action, "forEach"), child(action, "when")} {
		text += " "
		if n != nil {
			text += h.canonical(n)
		}
	}
	return text
}

func (h hasher) keysText(rule *yaml.Node, keys ...string) (text string) {
	for _, key := range keys {
		if n := child(rule, key); n != nil {
			text += key + " " + h.canonical(n) + "\n"
		}
	}
	return text
}

func (h hasher) canonical(n *yaml.Node) string {
	return h.flatText(n, func(n *yaml.Node) string { return counted(n.Value) })
}

// flatText is the text of n without its layout, quoting, comments or order of keys.
func (h hasher) flatText(n *yaml.Node, scalar func(*yaml.Node) string) string {
	var parts []string
	switch {
	case n.Kind == yaml.MappingNode:
		for key, value := range entries(n) {
			parts = append(parts, counted(key.Value)+h.flatText(value, scalar))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, "") + "}"
	case n.Kind == yaml.SequenceNode:
		for _, element := range n.Content {
			parts = append(parts, h.flatText(element, scalar))
		}
		return "[" + strings.Join(parts, "") + "]"
	case isNull(n):
		return "~"
	case h.expressions[n]:
		return counted(expr.Compact(celSource(n)))
	}
	return scalar(n)
}

func counted(text string) string { return strconv.Itoa(len(text)) + ":" + text }
