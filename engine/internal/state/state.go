// Package state is the format of all that tend stores: the state ConfigMap and
// the annotations on objects. It uses no client.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Version is the format of the state, the status and a drain request.
const Version = 1

// Document is anything that tend stores. Each kind counts its own versions.
type Document interface {
	// Newest is the latest format of the kind that this release knows.
	Newest() int
}

// Newest implements Document.
func (State) Newest() int { return Version }

// Newest implements Document.
func (Status) Newest() int { return Version }

// Newest implements Document.
func (Drain) Newest() int { return Version }

// The keys of the state ConfigMap. The leader writes the first two, `tend release` the third.
const (
	StateKey  = "state.json"
	StatusKey = "status.json"
	DrainKey  = "drain.json"
)

// ErrNewer says that a later release stored this, and that it must be left alone.
var ErrNewer = errors.New("was written by a newer release of tend")

// ConfigMapName names an instance's state ConfigMap. Its Lease is named as the instance is.
func ConfigMapName(instance string) string { return instance + "-state" }

// State is what an instance must remember to leave nothing behind.
type State struct {
	Version int `json:"version"`
	// Namespaces is the -n scope; empty is the whole cluster.
	Namespaces []string `json:"namespaces,omitempty"`
	// RulesDigest identifies the rules in force.
	RulesDigest string `json:"rulesDigest,omitempty"`
	// Finalizers are recorded before they are first added, and forgotten once no object carries them.
	Finalizers []Finalizer `json:"finalizers,omitempty"`
	// Annotated are the types whose objects may carry state annotations.
	Annotated []Type `json:"annotated,omitempty"`
	// Active has the live rules with a `for`, by name.
	Active map[string]Activation `json:"active,omitempty"`
	// Renames has the rules that have had other names, so that a rollback finds what is stored under the later one.
	Renames map[string]Rename `json:"renames,omitempty"`
}

// Rename has a rule's former names. Absent is since when the rule has not been in force.
type Rename struct {
	From   []string  `json:"from"`
	Absent time.Time `json:"absent,omitzero"`
}

// Type is a resource type at any version.
type Type struct {
	Group    string `json:"group"`
	Resource string `json:"resource"`
}

// String is plural.group.
func (t Type) String() string { return schema.GroupResource(t).String() }

// Finalizer is a finalizer that the instance adds to a type.
type Finalizer struct {
	Type
	Name string `json:"name"`
	// Rule is the rule that last added it.
	Rule string `json:"rule"`
}

// Is reports whether both are the same finalizer on the same type.
func (f Finalizer) Is(other Finalizer) bool { return f.Type == other.Type && f.Name == other.Name }

// Activation says since when a rule has been in force with its present condition.
type Activation struct {
	Condition string    `json:"condition"`
	Since     time.Time `json:"since"`
}

// Drain asks the leader to take finalizers off ahead of a change of rules that
// also takes away its permissions. Cleanups still run. The leader answers by
// forgetting each finalizer once no object carries it.
type Drain struct {
	Version    int         `json:"version"`
	Finalizers []Finalizer `json:"finalizers"`
	// The request lapses at Until, or when the rules in force are no longer RulesDigest.
	RulesDigest string    `json:"rulesDigest"`
	Until       time.Time `json:"until"`
}

// CheckScope refuses a scope that would leave recorded finalizers out of reach.
func (s State) CheckScope(namespaces []string) error {
	if len(s.Finalizers) == 0 || len(namespaces) == 0 {
		return nil
	}
	dropped := slices.DeleteFunc(slices.Clone(s.Namespaces), func(ns string) bool { return slices.Contains(namespaces, ns) })
	const advice = "run `tend release` first"
	switch {
	case len(s.Namespaces) == 0:
		return errors.New("this instance holds finalizers in all namespaces, and -n would strand some: " + advice)
	case len(dropped) > 0:
		return fmt.Errorf("this instance holds finalizers in %v, which -n leaves out: %s", dropped, advice)
	}
	return nil
}

// Decode reads a stored document. Empty text is the zero value.
func Decode[T Document](text string) (T, error) {
	var document, zero T
	if text == "" {
		return zero, nil
	}
	var header struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal([]byte(text), &header); err != nil {
		return zero, fmt.Errorf("is corrupt: %w", err)
	}
	switch {
	case header.Version > zero.Newest():
		return zero, fmt.Errorf("%w (format %d)", ErrNewer, header.Version)
	case header.Version < 1:
		return zero, errors.New("is corrupt: it has no version")
	}
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		return zero, fmt.Errorf("is corrupt: %w", err)
	}
	return document, nil
}

// Encode writes a document, whose Version the caller has set.
func Encode[T Document](document T) string {
	text, _ := json.Marshal(document) // These types hold nothing that can fail to marshal.
	return string(text)
}
