package state

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"
)

// FieldManager is the name under which tend writes, and by which it knows its own annotations.
const FieldManager = "tend"

// Progress is what one rule keeps in an annotation of one object.
type Progress struct {
	Version int `json:"version"`
	// In is the state namespace of the instance that wrote this. OfAnother needs it to follow Version.
	In string `json:"in,omitempty"`
	// Since is when the `for` timer started, under the condition with this hash.
	Since     time.Time `json:"since,omitzero"`
	Condition string    `json:"condition,omitempty"`
	// Started maps the ID of an entry that is calling out to the resourceVersion
	// at which it began to apply, which tells this call from the next. For a patch that reads the time, it has when that began.
	Started map[string]string `json:"started,omitempty"`
	// Done has the IDs of the entries that have succeeded.
	Done []string `json:"done,omitempty"`
	// Saved has the values that calls have taken from their responses.
	Saved map[string]json.RawMessage `json:"saved,omitempty"`
	// Attempted has, by finalizer, when the steps of a cleanup that may time out were first attempted.
	Attempted map[string]time.Time `json:"attempted,omitempty"`
	// Notices has the notices that have been given, by the ID of their entry.
	Notices map[string]Notice `json:"notices,omitempty"`
	// Absent is since when the rule has not been in force on the object's type.
	Absent time.Time `json:"absent,omitzero"`
	// MatchedUnder is the last condition that the object has passed, and LeftOut since when it has failed a later one.
	MatchedUnder string    `json:"matchedUnder,omitempty"`
	LeftOut      time.Time `json:"leftOut,omitzero"`
	// Whens is by action. It tells an edit of an entry's when from a change of the object.
	Whens map[string]When `json:"whens,omitempty"`
}

// When has the hashes of the when under which an entry's calls are done, and of a later one that has been false.
type When struct {
	Held   string `json:"held,omitempty"`
	Failed string `json:"failed,omitempty"`
}

// Newest implements Document.
func (Progress) Newest() int { return 2 }

// Empty reports whether there is nothing to store.
func (p Progress) Empty() bool {
	return p.Since.IsZero() && len(p.Started)+len(p.Done)+len(p.Saved)+len(p.Attempted)+len(p.Notices) == 0
}

// Annotation encodes it in the newest format.
func (p Progress) Annotation() string {
	p.Version = p.Newest()
	return Encode(p)
}

// AnnotationPrefix starts the key of every annotation of an instance.
func AnnotationPrefix(instance string) string { return instance + ".kubetend.io/" }

// AnnotationKey is where a rule keeps its Progress on the object with this UID.
func AnnotationKey(instance, rule, uid string) string {
	return AnnotationPrefix(instance) + rule + "." + Hash(uid)[:10]
}

// AnnotationRule returns the rule whose Progress is under key. It is false for
// any other key, such as one copied from another object.
func AnnotationRule(instance, key, uid string) (string, bool) {
	rest, ours := strings.CutPrefix(key, AnnotationPrefix(instance))
	rule, _, _ := strings.Cut(rest, ".")
	return rule, ours && key == AnnotationKey(instance, rule, uid)
}

// JobOwner is the annotation of a step's Job that names the state namespace of its instance.
const JobOwner = "kubetend.io/state-namespace"

// A step's Job has the first two as labels, and the third as an annotation.
const (
	JobInstance = "kubetend.io/instance"
	JobRule     = "kubetend.io/rule"
	JobObject   = "kubetend.io/object"
)

// OfAnother reports whether the text of a Progress or an Applied is that of a namesake: an instance of the
// same name in another state namespace. Text that names no namespace is nobody else's, and so is all text if none is given.
func OfAnother(text, stateNamespace string) bool {
	_, rest, _ := strings.Cut(text, ",")
	rest, named := strings.CutPrefix(rest, `"in":"`)
	namespace, _, _ := strings.Cut(rest, `"`)
	return named && stateNamespace != "" && namespace != stateNamespace
}

// Hash is a stable digest of some strings, 32 hex digits long.
func Hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// HashJSON is the Hash of plain JSON values.
func HashJSON(values ...any) string {
	text, _ := json.Marshal(values) // They are plain JSON.
	return Hash(string(text))
}
