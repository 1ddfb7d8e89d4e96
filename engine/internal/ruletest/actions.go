package ruletest

import (
	"context"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
)

var actionWords = []string{
	string(change.KindAddFinalizer), string(change.KindRemoveFinalizer), string(change.KindDelete), string(change.KindSetCondition), string(change.KindRemoveCondition),
	string(change.KindStatus), string(change.KindPatch), string(change.KindCreate), string(change.KindApply), string(change.KindEvent), string(change.KindHTTP), string(change.KindJob), string(change.KindEvict),
}

// pattern is an entry of actions or did.
type pattern struct {
	action change.Kind
	of     name
	detail string
	// key is set once the test's types are known.
	key kube.Key
}

func parsePattern(n node) (p pattern, err error) {
	if n.Kind == yaml.MappingNode && len(n.Content) == 2 {
		if p.detail, err = (node{n.Content[1], n.file}).text("a part of the change's detail; quote JSON"); err != nil {
			return p, err
		}
		n.Node = n.Content[0]
	}
	text := n.Value
	if p.detail == "" {
		// In quotes, the colon and what follows are part of the string.
		text, p.detail, _ = strings.Cut(text, ": ")
	}
	word, rest, _ := strings.Cut(text, " ")
	if !slices.Contains(actionWords, word) {
		return p, n.errorf("%q is no action; %s", word, advice(word, actionWords))
	}
	p.action = change.Kind(word)
	p.of, err = n.nameIn(rest)
	return p, err
}

func (p pattern) matches(a Action) bool {
	return a.Action == p.action && a.Key == p.key && (strings.Contains(a.whole, p.detail) || strings.Contains(a.Detail, p.detail))
}

func parseActions(_ *Test, n node) (stepFunc, error) {
	patterns, err := each(n, parsePattern)
	return func(_ context.Context, r *run) error {
		all, _ := r.world.record()
		recent := all[r.checked:]
		r.checked = len(all)
		return r.compare(n, "actions", patterns, recent, pairUp)
	}, err
}

func parseDid(_ *Test, n node) (stepFunc, error) {
	patterns, err := each(n, parsePattern)
	if err == nil && len(patterns) == 0 {
		err = n.errorf("expected at least one action; `actions: []` says that there was none")
	}
	return func(_ context.Context, r *run) error {
		all, _ := r.world.record()
		return r.compare(n, "did, in this order", patterns, all[r.checked:], inOrder)
	}, err
}

func (r *run) compare(n node, what string, patterns []pattern, actions []Action, agree func([]pattern, []Action) bool) (err error) {
	patterns = slices.Clone(patterns)
	var expected, actual []string
	for i := range patterns {
		p := &patterns[i]
		if p.key, err = r.key(p.of); err != nil {
			return err
		}
		expected = append(expected, describe(Action{Action: p.action, Key: p.key, Detail: p.detail}))
	}
	if agree(patterns, actions) {
		return nil
	}
	for _, action := range actions {
		actual = append(actual, describe(action))
	}
	return n.mismatch(what, expected, actual)
}

func describe(a Action) string { return strings.TrimSuffix(a.String()+": "+a.Detail, ": ") }

func inOrder(patterns []pattern, actions []Action) bool {
	for _, action := range actions {
		if len(patterns) > 0 && patterns[0].matches(action) {
			patterns = patterns[1:]
		}
	}
	return len(patterns) == 0
}

// pairUp reports whether each pattern can have an action of its own, with none
// left over. A loose pattern gives its action up to a stricter one if it can take another.
func pairUp(patterns []pattern, actions []Action) bool {
	takenBy := make([]*pattern, len(actions))
	var place func(p *pattern, tried []bool) bool
	place = func(p *pattern, tried []bool) bool {
		for i, action := range actions {
			if tried[i] || !p.matches(action) {
				continue
			}
			tried[i] = true
			if takenBy[i] == nil || place(takenBy[i], tried) {
				takenBy[i] = p
				return true
			}
		}
		return false
	}
	for i := range patterns {
		if !place(&patterns[i], make([]bool, len(actions))) {
			return false
		}
	}
	return len(patterns) == len(actions)
}
