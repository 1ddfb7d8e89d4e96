package holds

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// versions notices that a deleting rule has come to read a type at another version, which may lack its fields.
type versions struct {
	digest string
	// first has the version at which the rule began to read each type, or the last that proved as good.
	first map[string]string
	// findings says why the version of a type holds the rule. One that is missing has not been checked.
	findings map[*kube.Type]finding
}

type finding struct {
	reason string
	final  bool
}

func (v *versions) enlist(rule Rule) {
	if v.digest != rule.LogicHash || v.first == nil {
		*v = versions{digest: rule.LogicHash, first: map[string]string{}}
	}
	// A new binding may be for a new schema, so what was found stands only until it is checked again.
	for t, found := range v.findings {
		v.findings[t] = finding{reason: found.reason}
	}
	for t := range rule.Reads {
		if v.first[t.String()] == "" {
			v.first[t.String()] = t.Version
		}
	}
}

// changed returns the types that the rule reads at another version than at first.
func (v *versions) changed(rule Rule) (types []*kube.Type) {
	if v.digest != rule.LogicHash {
		return nil
	}
	for t := range rule.Reads {
		first := v.first[t.String()]
		alsoRead := func(other *kube.Type) bool {
			return other.Version == first && other.GroupResource() == t.GroupResource()
		}
		if first != "" && first != t.Version && !slices.ContainsFunc(slices.Collect(maps.Keys(rule.Reads)), alsoRead) {
			types = append(types, t)
		}
	}
	slices.SortFunc(types, func(a, b *kube.Type) int { return strings.Compare(a.String(), b.String()) })
	return types
}

// FormerVersion is the other version at which a rule, unedited since, has read a type; "" for none.
func (l *Ledger) FormerVersion(rule *rules.Rule, t *kube.Type) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range append([]string{rule.Name}, rule.RenamedFrom...) {
		if e := l.entries[name]; e != nil && e.versions.digest == rule.LogicHash && e.versions.first[t.String()] != t.Version {
			return e.versions.first[t.String()]
		}
	}
	return ""
}

// SchemaHold says why a type's new version holds the rule's deletes. Without a reason,
// unchecked says that they wait for a VersionChange to be looked into.
func (l *Ledger) SchemaHold(rule Rule) (reason string, unchecked bool) {
	if len(rule.Reads) == 0 {
		return "", false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entry(rule.Name)
	if !e.absent.IsZero() {
		return "", true // Its holds may have passed to another name.
	}
	v := &e.versions
	changed := v.changed(rule)
	for _, t := range changed {
		if found := v.findings[t]; found.reason != "" {
			return found.reason, false
		}
	}
	return "", len(changed) > 0
}

// VersionChange is a type that a rule used to read at the version From.
type VersionChange struct {
	Rule Rule
	Type *kube.Type
	From string
}

// VersionChanges lists those that have yet to be looked into.
func (l *Ledger) VersionChanges() (changes []VersionChange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if len(e.rule.Reads) == 0 {
			continue
		}
		for _, t := range e.versions.changed(e.rule) {
			if !e.versions.findings[t].final {
				changes = append(changes, VersionChange{e.rule, t, e.versions.first[t.String()]})
			}
		}
	}
	return changes
}

// Checked takes the paths that the new version has lost, or why that is unknown. It reports whether that is news.
func (l *Ledger) Checked(change VersionChange, lost []string, err error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entry(change.Rule.Name)
	v, t := &e.versions, change.Type
	found := finding{reason: fmt.Sprintf("%s is now read at %s, not %s, and ", t, t.Version, change.From), final: err == nil}
	switch {
	case err != nil:
		found.reason += "its schema cannot be checked: " + err.Error()
	case len(lost) > 0:
		found.reason += "that version has no " + strings.Join(lost, ", ") + ": edit the rule, or run `tend approve`"
	default:
		v.first[t.String()] = t.Version
		delete(v.findings, t)
		return true
	}
	if v.findings == nil {
		v.findings = map[*kube.Type]finding{}
	}
	news := v.findings[t].reason != found.reason
	if v.findings[t] = found; news {
		e.unannounced = found.reason
	}
	return news
}
