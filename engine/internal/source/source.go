// Package source reads rule sets from files and ConfigMaps. Each set loads, fails and reloads alone.
package source

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/yamldoc"
)

// Origin is where rules come from: Paths, in which "-" is Stdin, make one rule set, and so does each ConfigMap.
type Origin struct {
	Paths      []string
	Stdin      io.Reader
	ConfigMaps []types.NamespacedName
	// Selector, if set, adds the ConfigMaps of the state namespace that it matches.
	Selector labels.Selector
	// Settings set the parameters of the one rule set that there then is.
	Settings []rules.Source
	// RuleSets, if set, are the only origin, and each is a rule set.
	RuleSets *RuleSets

	piped *Text
}

// KeepingPipes returns an Origin that can be opened many times, although a pipe can be read only once.
func (o Origin) KeepingPipes() Origin {
	if slices.ContainsFunc(o.Paths, readOnce) {
		o.piped = &Text{}
		o.piped.Files, o.piped.Err = yamldoc.ReadPaths(o.Paths, o.Stdin)
	}
	return o
}

func (o Origin) readPaths() (read Text) {
	if o.piped != nil {
		return *o.piped
	}
	read.Files, read.Err = yamldoc.ReadPaths(o.Paths, o.Stdin)
	return read
}

func (o Origin) hasConfigMaps() bool { return len(o.ConfigMaps) > 0 || o.Selector != nil }

// names reports whether a ConfigMap is given by name.
func (o Origin) names(key kube.Key) bool { return kube.Own{ConfigMaps: o.ConfigMaps}.Names(key) }

// reader follows the text of one or more sets.
type reader interface {
	// Poll returns the sets whose text has changed. It fails while changes cannot be seen.
	Poll() ([]Text, error)
	Close()
}

// Text is one rule set as read.
type Text struct {
	// Object and UID name the ConfigMap that holds it. They are zero for files.
	Object kube.Key
	UID    string
	Files  []rules.Source
	// Data is all of the ConfigMap's text, also if that makes no Files.
	Data string
	// Err says why there are no Files.
	Err error
	// Gone is set for a selected ConfigMap that is deleted or no longer selected.
	Gone bool
	// The rest is a RuleSet's. Generation is zero for other rules, and Revision changes with any edit.
	Generation int64
	Revision   int
	Created    time.Time
	LastGood   []rules.Source
}

// Name is NAMESPACE/NAME, or empty for files.
func (t Text) Name() string {
	if t.Object.Type == nil {
		return ""
	}
	return t.Object.Namespace + "/" + t.Object.Name
}

// Load compiles the text as a set by itself.
func (t Text) Load() (*rules.Set, error) {
	if t.Err != nil {
		return nil, t.Err
	}
	set, err := rules.Load(t.Files)
	if err == nil && (set.Team != nil) != (t.Generation > 0) {
		return nil, errors.New("a RuleSet must not run with tend's own permissions: apply it to the cluster, and pass --rulesets")
	}
	return set, err
}

var word = regexp.MustCompile(`[\w.-]+`)

// words has the name of every rule in the text, also if that does not parse.
func (t Text) words() map[string]bool {
	found := map[string]bool{}
	for _, file := range append(slices.Clip(t.Files), yamldoc.Source{Data: []byte(t.Data)}) {
		for _, w := range word.FindAll(file.Data, -1) {
			found[string(w)] = true
		}
	}
	return found
}

func (t Text) identity() string {
	if t.Err != nil {
		return t.UID + t.Err.Error()
	}
	return t.UID + yamldoc.Digest(t.Files)
}
