package state

import (
	"encoding/json"
	"fmt"
	"strings"
)

const appliedVersion = 1

// Applied is what an apply entry keeps in an annotation of each object that it manages.
type Applied struct {
	// In is the state namespace of the instance. OfAnother needs it to come first.
	In string `json:"in,omitempty"`
	// For names the rule's object, for people.
	For string `json:"for"`
	// Digest is of the manifest last applied. It is salted with the UID of the rule's object.
	Digest string `json:"digest"`
	// Adopted is set if the entry did not make the object.
	Adopted bool `json:"adopted,omitempty"`
}

type versionedApplied struct {
	Version int `json:"version"`
	Applied
}

// String is the annotation's value.
func (a Applied) String() string {
	text, _ := json.Marshal(versionedApplied{appliedVersion, a}) // It holds nothing that can fail to marshal.
	return string(text)
}

// DecodeApplied reads the annotation. One that is absent or corrupt gives the zero value.
func DecodeApplied(text string) (Applied, error) {
	var stored versionedApplied
	if json.Unmarshal([]byte(text), &stored) != nil && stored.Version <= appliedVersion {
		stored = versionedApplied{}
	}
	if stored.Version > appliedVersion {
		return Applied{}, fmt.Errorf("%w (format %d)", ErrNewer, stored.Version)
	}
	return stored.Applied, nil
}

// Maker is one apply entry at work for one object, its parent. The names that follow from it are
// stored on objects, so they never change between releases. None holds a UID: a restored parent finds its children.
type Maker struct {
	Instance, Rule, Entry string
	Parent                Name
}

// Name identifies an object at any version of its type, and under any UID.
type Name struct {
	Type
	Namespace, Name string
}

// MakerLabel is the key of the label by which an entry finds the objects that it may have made.
func MakerLabel(instance string) string { return AnnotationPrefix(instance) + "made-by" }

// AppliedPrefix starts the key of every annotation that holds an Applied.
func AppliedPrefix(instance string) string { return AnnotationPrefix(instance) + "applied_" }

// LineageAnnotation names the actions that have made an object and its forebears.
func LineageAnnotation(instance string) string { return AnnotationPrefix(instance) + "lineage" }

// ManagerPrefix starts the name of every entry's field manager.
const ManagerPrefix = "tend/"

// Label is the value of MakerLabel.
func (m Maker) Label() string {
	return Hash(m.Instance, m.Rule, m.Entry, m.Parent.String(), m.Parent.Namespace, m.Parent.Name)
}

// seal ties the maker to one child, so that a copy on another object proves nothing.
func (m Maker) seal(child Name) string { return seal(m.Label(), child) }

func seal(label string, child Name) string {
	return Hash(label, child.String(), child.Namespace, child.Name)[:20]
}

// MarksOf returns the field manager and the annotation that go with a value of MakerLabel, whichever entry of a rule that is of.
func MarksOf(instance, rule, label string, child Name) (manager, annotation string) {
	return ManagerPrefix + rule + "/" + seal(label, child), AppliedPrefix(instance) + seal(label, child)
}

// Annotation is the key under which the maker keeps Applied on a child.
func (m Maker) Annotation(child Name) string {
	return AppliedPrefix(m.Instance) + m.seal(child)
}

// Manager is the maker's field manager on a child.
func (m Maker) Manager(child Name, adopted bool) string {
	name := ManagerPrefix + m.Rule + "/" + m.seal(child)
	if adopted {
		return name + "/adopted"
	}
	return name
}

// IsMaker reports whether a field manager is that of an action which has made the object.
func IsMaker(manager string) bool {
	return strings.HasPrefix(manager, ManagerPrefix) && !strings.HasSuffix(manager, "/adopted")
}
