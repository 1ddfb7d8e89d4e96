// Package index finds objects by what look-ups ask for, and in reverse finds
// the look-ups that a changed object concerns.
package index

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// Query selects objects of one type. A zero field does not filter.
type Query struct {
	Type            *kube.Type
	Namespace, Name string
	Labels          labels.Selector
	// Owner is a UID.
	Owner string
	// Uses is what the objects must refer to.
	Uses Reference
	// Mentions has the name in Uses count wherever it stands in an object. Only Namespace then filters besides.
	Mentions bool
	// Enough, if not zero, allows an answer of just so many objects, whichever are found first.
	Enough int
	// Probe lets an index pass over objects for which a condition is false. Matches ignores it, and the caller still asks that condition.
	Probe *expr.Probe
	// Changes, if set, is told of each match that changes while the query is subscribed. Such a query finds nothing.
	Changes *Changes
}

// ByKey is the query for one object.
func ByKey(key kube.Key) Query {
	return Query{Type: key.Type, Namespace: key.Namespace, Name: key.Name}
}

// Matches reports whether obj, of the query's type, is selected. A nil obj is not.
func (q Query) Matches(obj kube.Object) bool {
	switch {
	case obj == nil,
		q.Namespace != "" && q.Namespace != obj.Namespace(),
		q.Name != "" && q.Name != obj.Name(),
		q.Labels != nil && !q.Labels.Matches(obj.Labels()),
		q.Owner != "" && !slices.Contains(owners(obj), q.Owner):
		return false
	case q.Uses == (Reference{}):
		return true
	case q.Mentions:
		return slices.ContainsFunc(q.Uses.words(), wordsOf(obj).has)
	}
	wanted := q.Uses.values()
	return slices.ContainsFunc(references(obj), func(value string) bool { return slices.Contains(wanted, value) })
}

type attribute int

const (
	byNothing attribute = iota
	byName
	byOwner
	byUse
	byLabels
)

// An axis is one way to sort objects into buckets.
type axis struct {
	attribute  attribute
	labelKeys  string // joined with commas
	namespaced bool
	// keys, if set, divides the buckets further.
	keys expr.ItemKeys
}

// unknownKey is the key of the objects whose keys are unknown. No other key is empty.
const unknownKey = ""

type bucket struct{ namespace, value string }

// narrowest returns an axis and those of its buckets that hold every match.
func (q Query) narrowest() (axis, []bucket) {
	along, values := axis{namespaced: q.Namespace != ""}, []string{""}
	switch {
	case q.Name != "":
		along.attribute, values = byName, []string{q.Name}
	case q.Owner != "":
		along.attribute, values = byOwner, []string{q.Owner}
	case q.Uses != (Reference{}):
		along.attribute, values = byUse, q.Uses.values()
	case q.Labels != nil:
		if keys, labelValues := requiredLabels(q.Labels); keys != "" {
			along.attribute, along.labelKeys, values = byLabels, keys, labelValues
		}
	}
	if q.Probe != nil {
		along.keys, values = q.Probe.Keys, withKeys(values, append([]string{unknownKey}, q.Probe.Values...))
	}
	return along, inNamespace(q.Namespace, values)
}

// requiredLabels joins all equalities of a selector, since any one of them may
// be shared by every object. Failing those, it takes a set of values.
func requiredLabels(selector labels.Selector) (string, []string) {
	var keys, values, setValues []string
	var setKey string
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if op := requirement.Operator(); op != selection.Equals && op != selection.DoubleEquals && op != selection.In {
			continue
		}
		if allowed := requirement.ValuesUnsorted(); len(allowed) == 1 {
			keys, values = append(keys, requirement.Key()), append(values, allowed[0])
		} else {
			setKey, setValues = requirement.Key(), allowed
		}
	}
	if len(keys) == 0 {
		return setKey, setValues
	}
	return strings.Join(keys, ","), []string{strings.Join(values, ",")}
}

// bucketsOf returns the buckets that obj is in.
func (a axis) bucketsOf(obj kube.Object) []bucket {
	if obj == nil {
		return nil
	}
	var values []string
	switch a.attribute {
	case byNothing:
		values = []string{""}
	case byName:
		values = []string{obj.Name()}
	case byOwner:
		values = owners(obj)
	case byUse:
		values = references(obj)
	case byLabels:
		for key := range strings.SplitSeq(a.labelKeys, ",") {
			value, found := obj.Labels().Lookup(key)
			if !found {
				return nil
			}
			values = append(values, value)
		}
		values = []string{strings.Join(values, ",")}
	}
	if a.keys != (expr.ItemKeys{}) {
		keys, known := a.keys.Of(obj)
		if !known {
			keys = []string{unknownKey}
		}
		values = withKeys(values, keys)
	}
	if a.namespaced {
		return inNamespace(obj.Namespace(), values)
	}
	return inNamespace("", values)
}

func withKeys(values, keys []string) (pairs []string) {
	for _, value := range values {
		for _, key := range keys {
			pairs = append(pairs, value+" "+key)
		}
	}
	return pairs
}

func inNamespace(namespace string, values []string) []bucket {
	buckets := make([]bucket, len(values))
	for i, value := range values {
		buckets[i] = bucket{namespace, value}
	}
	return buckets
}

func owners(obj kube.Object) (uids []string) {
	walk(obj.Field("metadata", "ownerReferences"), []string{"uid"}, func(uid any) {
		if uid, ok := uid.(string); ok {
			uids = append(uids, uid)
		}
	})
	return uids
}

// walk calls found with each value at path, passing through lists.
func walk(value any, path []string, found func(any)) {
	switch typed := value.(type) {
	case nil:
	case []any:
		for _, element := range typed {
			walk(element, path, found)
		}
	default:
		if len(path) == 0 {
			found(value)
		} else if parent, ok := value.(map[string]any); ok {
			walk(parent[path[0]], path[1:], found)
		}
	}
}

// Reader finds objects. It fails rather than return a list that may be incomplete.
type Reader interface {
	// Find returns the matching objects in any order, in a slice that the caller may change.
	Find(ctx context.Context, query Query) ([]kube.Object, error)
}
