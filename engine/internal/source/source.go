// Package source reads rule sets from files and ConfigMaps. Each set loads, fails and reloads alone.
package source

import (
	"regexp"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/yamldoc"
)

// reader follows the text of one or more sets.
type reader interface {
	// Poll returns the sets whose text has changed. It fails while changes cannot be seen.
	Poll() ([]text, error)
	Close()
}

// text is one rule set as read.
type text struct {
	// Object and UID name the ConfigMap that holds it. They are zero for files.
	Object kube.Key
	UID    string
	Files  []rules.Source
	// Err says why there are no Files.
	Err error
	// Gone is set for a selected ConfigMap that is deleted or no longer selected.
	Gone bool
}

// name is NAMESPACE/NAME, or empty for files.
func (t text) name() string {
	if t.Object.Type == nil {
		return ""
	}
	return t.Object.Namespace + "/" + t.Object.Name
}

func (t text) load() (*rules.Set, error) {
	if t.Err != nil {
		return nil, t.Err
	}
	return rules.Load(t.Files)
}

var word = regexp.MustCompile(`[\w.-]+`)

// words has the name of every rule in the text, also if that does not parse.
func (t text) words() map[string]bool {
	found := map[string]bool{}
	for _, file := range t.Files {
		for _, w := range word.FindAll(file.Data, -1) {
			found[string(w)] = true
		}
	}
	return found
}

func (t text) identity() string {
	if t.Err != nil {
		return t.UID + t.Err.Error()
	}
	return t.UID + yamldoc.Digest(t.Files)
}
