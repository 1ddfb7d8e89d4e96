package sim

import (
	"cmp"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
)

// Result is a plan or a forecast. Its lists are sorted by time and object.
type Result struct {
	Changes []Change  `json:"changes"`
	Errors  []Problem `json:"errors"`
	// Held are the changes that a halt, a pause or keep-until holds back, with the cause as their Reason.
	Held []Change `json:"held,omitempty"`
	// Waiting are the cleanups that still hold a finalizer at the end, each with its step.
	Waiting []Problem `json:"waiting,omitempty"`
	// Notes say why the plan may be shorter than expected.
	Notes []Problem `json:"notes,omitempty"`
	// RestartedTimers, RepeatedCalls and GainedPermissions are what the edit from Options.Base brings about.
	RestartedTimers   []Problem `json:"restartedTimers,omitempty"`
	RepeatedCalls     []Problem `json:"repeatedCalls,omitempty"`
	GainedPermissions []string  `json:"gainedPermissions,omitempty"`
	Warnings          []Problem `json:"warnings,omitempty"`
	// Objects counts the objects that the rules read.
	Objects int `json:"-"`
	// Next is the first change after the end, if Options.FindNext found one. If
	// it gave up first, QuietUntil is how far it got.
	Next       *Change   `json:"-"`
	QuietUntil time.Time `json:"-"`
}

// Change is one write or call. The object that it names is the one changed.
type Change struct {
	// At is in whole seconds.
	At         time.Time `json:"at"`
	Rule       string    `json:"rule"`
	Action     string    `json:"action"`
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	Reason     string    `json:"reason"`
	// DryRun is set if the rule would only report this.
	DryRun bool   `json:"dryRun,omitempty"`
	Diff   []Edit `json:"diff,omitempty"`
	// Delta is "added", "removed" or "moved" under Options.Base. BaseAt is the time that a change has moved from.
	Delta  string    `json:"delta,omitempty"`
	BaseAt time.Time `json:"baseAt,omitzero"`
	// Volumes are those that a delete's archive keeps.
	Volumes []KeptVolume `json:"volumes,omitempty"`
	// Cascade is what a delete takes along, under Options.Cascade.
	Cascade []Dependent `json:"cascade,omitempty"`
}

// Object is "Kind namespace/name".
func (c Change) Object() string { return objectName(c.Kind, c.Namespace, c.Name) }

// Problem is something to say about a rule, or with Name about one object under it.
type Problem struct {
	// At is set if it arises after the start.
	At        time.Time `json:"at,omitzero"`
	Rule      string    `json:"rule"`
	Kind      string    `json:"kind,omitempty"`
	Namespace string    `json:"namespace,omitempty"`
	Name      string    `json:"name,omitempty"`
	Message   string    `json:"message"`
}

// String is "Kind namespace/name: rule NAME: message", less what is not known.
func (p Problem) String() string {
	text := p.Message
	if p.Rule != "" {
		text = "rule " + p.Rule + ": " + text
	}
	if p.Name != "" {
		text = objectName(p.Kind, p.Namespace, p.Name) + ": " + text
	}
	return text
}

func objectName(kind, namespace, name string) string {
	if namespace == "" {
		return kind + " " + name
	}
	return kind + " " + namespace + "/" + name
}

func newChange(c *change.Change, at time.Time) Change {
	key := c.Key
	return Change{
		At: at.UTC().Truncate(time.Second), Rule: c.Rule, Action: string(c.Kind),
		APIVersion: cmp.Or(c.Object.Text("apiVersion"), key.Type.APIVersion()), Kind: key.Type.Kind, Namespace: key.Namespace, Name: key.Name,
		Reason: c.Reason, DryRun: c.DryRun,
	}
}

func newProblem(key kube.Key, rule, message string) Problem {
	return Problem{Rule: rule, Kind: key.Type.Kind, Namespace: key.Namespace, Name: key.Name, Message: message}
}

func compareChanges(a, b Change) int {
	return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}

func compareProblems(a, b Problem) int {
	return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind),
		cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message))
}
