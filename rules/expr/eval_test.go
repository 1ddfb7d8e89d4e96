package expr

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func decode(t fataler, text string) map[string]any {
	t.Helper()
	var object map[string]any
	if err := kjson.Unmarshal([]byte(text), &object); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return object
}

const sample = `{"kind": "Job",
	"metadata": {"name": "build", "creationTimestamp": "2026-01-01T10:00:00Z",
		"labels": {"b": "2", "a": "1", "c": "3"}, "annotations": {"k": "3", "at": "2026-01-01T00:00:00Z"}},
	"spec": {"replicas": 3, "ratio": 0.5, "unset": null, "none": [], "counts": ["3"],
		"containers": [{"name": "a", "image": "x:1"}, {"name": "b", "image": "y:2"}]},
	"status": {"phase": "Running", "completionTime": "2026-01-01T11:18:00Z",
		"conditions": [{"type": "Ready", "status": "True", "reason": "Up"}]}}`

// scopeWith has the look-up "pods", and variables given as name and source in turn.
func scopeWith(t fataler, variables ...string) Scope {
	t.Helper()
	scope := Scope{Variables: map[string]*Expr{}, Related: []string{"pods"}}
	for i := 0; i < len(variables); i += 2 {
		scope.Variables[variables[i]] = mustCompile(t, variables[i+1], scope, Any)
	}
	return scope
}

func mustCompile(t fataler, source string, scope Scope, want Kind) *Expr {
	t.Helper()
	e, err := Compile(source, scope, want, "rules.yaml:4:11")
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return e
}

func sampleEval(t fataler) *Eval {
	return NewEval(Inputs{
		Object:    decode(t, sample),
		Now:       noon,
		Namespace: func() (map[string]any, error) { return decode(t, `{"metadata": {"name": "ci"}}`), nil },
		Related: func(string) ([]map[string]any, error) {
			return []map[string]any{decode(t, sample), decode(t, `{"kind": "Pod", "metadata": {"name": "other"}}`)}, nil
		},
	})
}

func TestTrueExpressions(t *testing.T) {
	scope := scopeWith(t, "name", "object.metadata.name", "my-age", "age(object.metadata.creationTimestamp)", "broken", "object.absent")
	for _, source := range []string{
		`${object.metadata.name == 'build'}`,
		` ${ {'a': '}'}.a == "}" } `,
		`.object.kind == 'Job' && [1].all(object, object == 1 && .object.kind == 'Job')`,
		`[{'x': 1}].all(item, item.x == 1) && [{'x': 1}].all(related, related.x == 1)`,
		`namespaceObject.metadata.name == 'ci'`,
		`size(related.pods) == 2 && related['pods'][1].metadata.name == 'other'`,
		`variables.name == 'build' && variables['my-age'] == duration('2h')`,
		`true || variables.broken`,
		`now == timestamp('2026-01-01T12:00:00Z') && now.getHours() == 12 && now.getHours('Europe/Berlin') == 13`,
		`age(now) == duration('0s') && age(object.status.completionTime).getMinutes() == 42`,
		`duration('1w1d12h') == duration('204h') && duration(object.metadata.labels.a + 'd') == duration('24h')`,
		`condition(object, 'Ready').reason == 'Up'`,
		`condition(object, 'Gone') == {'type': 'Gone', 'status': 'Unknown', 'reason': '', 'message': ''}`,
		`condition(related.pods[1], 'Ready').status == 'Unknown'`,
		`condition({'status': {'conditions': [{'type': 'A', 'status': 'False'}]}}, 'A').status == 'False'`,
		`object.spec.replicas > 2.5 && object.spec.ratio < 1 && object.spec.replicas == 3.0 && 3 in [1, 'a', 3.0]`,
		`'a' in object.metadata.labels && !('z' in object.metadata.labels)`,
		`'A-b'.lowerAscii().split('-').join('+').replace('+', '') == 'ab' && '%s=%d'.format(['a', 1]) == 'a=1'`,
		`'abc'.startsWith('a') && 'abc'.endsWith('c') && 'abc'.contains('b') && 'abcb'.lastIndexOf('b') == 3 && 'aaa'.replace('a', 'b', 2) == 'bba'`,
		`'a1b22'.find('[0-9]+') == '1' && 'a1b22'.findAll('[0-9]+') == ['1', '22'] && 'ab'.matches('^a') && 'build'.matches(object.metadata.name)`,
		`[3, 1, 3].distinct().sort() == [1, 3] && [1, 2].sum() == 3 && [1, 2].max() == 2 && [[1], [2]].flatten() == [1, 2] && [1, 2].indexOf(2) == 1`,
		`lists.range(3).reverse().slice(0, 2) == [2, 1] && object.spec.containers.sortBy(c, c.name).last().value().name == 'b'`,
		`sets.contains([1, 2], [2]) && !sets.contains([1], [2]) && sets.intersects([1, 2], [2, 3]) && !sets.intersects([1], [])`,
		`sets.equivalent([1, 1], [1]) && !sets.equivalent([1, 2], [1]) && !sets.equivalent([1], [1, 2])`,
		`quantity('1Gi').isGreaterThan(quantity('1G')) && quantity('1k') == quantity('1000') && quantity('1k') != quantity('1')`,
		`semver('1.2.3').isLessThan(semver('1.10.0')) && url('https://example.com/a').getHost() == 'example.com'`,
		`object.metadata.labels.transformMap(k, v, v + k) == {'a': '1a', 'b': '2b', 'c': '3c'}`,
		`[1, 2].transformMapEntry(i, v, {string(v): i}) == {'1': 0, '2': 1} && [1, 2].exists_one(x, x == 2)`,
		`cel.bind(n, object.spec.replicas, n * n == 9) && type(object.spec) == map`,
		`object.?spec.?absent.deeper.orValue(1) == 1 && has(object.?spec.replicas) && !has(object.?absent.x)`,
		`object.?spec.replicas.optMap(n, n + 1) == optional.of(4) && object.?absent == optional.none()`,
		`{?'a': object.?absent, ?'b': object.?kind} == {'b': 'Job'} && [?object.?absent] == []`,

		// Traps of stock CEL that are mended.
		`int(object.metadata.annotations[?'k'].value()) == 3`,
		`int(object.?metadata.annotations['k'].value()) == 3`,
		`int(object.spec.counts.first().value()) == 3`,
		`timestamp(object.metadata.annotations[?'at'].value()) < now`,
		`object.metadata.annotations[?'k'] == optional.of('3')`,
		`object.spec.?unset.orValue('d') == 'd' && object.spec[?'unset'].orValue('d') == 'd' && !object.?spec.unset.hasValue()`,
		`object.metadata.labels.map(k, k) == ['a', 'b', 'c'] && object.metadata.labels.transformList(k, v, v) == ['1', '2', '3']`,
		`cel.bind(l, object.spec.none, size(l + [1]) == 1 && size(l) == 0)`,
	} {
		if got, err := sampleEval(t).Bool(mustCompile(t, source, scope, Bool), nil); err != nil || !got {
			t.Errorf("%s = %t, %v", source, got, err)
		}
	}
}

func TestEvaluationErrors(t *testing.T) {
	scope := scopeWith(t, "k", "dyn(object.metadata.annotations[?'k'])")
	for source, want := range map[string]string{
		`has(object.absent.x)`:                                          "no such key: absent",
		`object.kind`:                                                   "gives string, not true or false",
		`object.spec.unset`:                                             "gives null, not true or false",
		`age(object.spec.unset) > duration('1h')`:                       "cannot apply 'age' to (null)",
		`age(object.kind) > duration('1h')`:                             `"Job" is not an RFC 3339 time`,
		`object.status.completionTime < now`:                            "convert the string with timestamp()",
		`object.status.completionTime != now`:                           "convert the string with timestamp()",
		`object.kind != quantity('1')`:                                  "cannot apply '==' to (string, quantity)",
		`quantity('1') != object.kind`:                                  "cannot apply '==' to (quantity, string)",
		`condition(object.kind, 'A').status == ''`:                      "cannot apply 'condition'",
		`object.metadata.labels.all(l, has(l.x))`:                       "keys of a map",
		`variables.k != '3'`:                                            "unwrap the optional",
		`'3' == variables.k`:                                            "unwrap the optional",
		`variables.k != null`:                                           "unwrap the optional",
		`!(variables.k in ['3'])`:                                       "unwrap the optional",
		`!('3' in [variables.k])`:                                       "unwrap the optional",
		`!(variables.k in {'3': 1})`:                                    "unwrap the optional",
		`[variables.k] != ['3']`:                                        "unwrap the optional",
		`{'a': variables.k} != {'a': '3'}`:                              "unwrap the optional",
		`!sets.intersects([variables.k], ['3'])`:                        "unwrap the optional",
		`['3'].indexOf(variables.k) < 0`:                                "unwrap the optional",
		`object.metadata.annotations[?'k'] != object.metadata.labels.c`: "unwrap the optional",
	} {
		_, err := sampleEval(t).Bool(mustCompile(t, source, scope, Bool), nil)
		if err == nil || !strings.HasPrefix(err.Error(), "rules.yaml:4:11: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", source, err, want)
		}
	}
}

func TestCallbackErrorsAreNeverHidden(t *testing.T) {
	forbidden := errors.New("forbidden")
	scope := scopeWith(t, "pods", "related.pods")
	for _, source := range []string{
		`size(related.pods) == 0`,
		`size(related['pods']) == 0`,
		`size(related.pods) == 0 || true`,
		`size(related.pods) > 0 && false`,
		`related.pods[?0].hasValue()`,
		`has(related.pods[0].spec)`,
		`[0, 1].exists(i, i == 1 || size(related.pods) == 0)`,
		`size(variables.pods) == 0 || true`,
		`has(namespaceObject.metadata) || true`,
		`namespaceObject.?metadata.hasValue()`,
	} {
		calls := 0
		ev := NewEval(Inputs{
			Namespace: func() (map[string]any, error) { calls++; return nil, forbidden },
			Related:   func(string) ([]map[string]any, error) { calls++; return nil, fmt.Errorf("pods: %w", forbidden) },
		})
		for range 2 {
			if _, err := ev.Bool(mustCompile(t, source, scope, Bool), nil); !errors.Is(err, forbidden) || calls != 1 {
				t.Errorf("%s: error %v after %d calls", source, err, calls)
			}
		}
	}
}

func TestLookUpsAreLazyAndMayEvaluate(t *testing.T) {
	scope := scopeWith(t, "limit", "object.spec.replicas")
	scope.Item = "pods"
	where := mustCompile(t, "item.n < variables.limit", scope, Bool)
	calls := 0
	var ev *Eval
	ev = NewEval(Inputs{Object: decode(t, sample), Related: func(string) (kept []map[string]any, err error) {
		calls++
		for n := range int64(5) {
			item := map[string]any{"n": n}
			if ok, err := ev.Bool(where, item); err != nil {
				return nil, err
			} else if ok {
				kept = append(kept, item)
			}
		}
		return kept, nil
	}})
	if _, err := ev.Bool(mustCompile(t, "false && size(related.pods) > 0", scope, Bool), nil); err != nil || calls != 0 {
		t.Fatalf("an unused look-up: %d calls, %v", calls, err)
	}
	e := mustCompile(t, "size(related.pods) == 3 && item.n == 9 && related.pods[2].n == 2", scope, Bool)
	if ok, err := ev.Bool(e, map[string]any{"n": int64(9)}); !ok || err != nil || calls != 1 {
		t.Errorf("got %t, %v after %d calls", ok, err, calls)
	}
}

func TestClusterScopedObjectHasNullNamespace(t *testing.T) {
	ev := NewEval(Inputs{Namespace: func() (map[string]any, error) { return nil, nil }})
	if ok, err := ev.Bool(mustCompile(t, "namespaceObject == null", Scope{}, Bool), nil); !ok || err != nil {
		t.Errorf("got %t, %v", ok, err)
	}
}

func TestTime(t *testing.T) {
	for source, want := range map[string]string{
		`object.status.completionTime`:                             "2026-01-01T11:18:00Z",
		`object.?status.completionTime`:                            "2026-01-01T11:18:00Z",
		`'2026-01-01T13:00:00+02:00'`:                              "2026-01-01T11:00:00Z",
		`timestamp(object.status.completionTime) + duration('1d')`: "2026-01-02T11:18:00Z",
		`null`:                  "never",
		`false ? now : null`:    "never",
		`object.spec.unset`:     "never",
		`object.?status.absent`: "never",
		`object.status.absent`:  "error",
		`object.kind`:           "error",
		`''`:                    "error",
		`object.spec.replicas`:  "error",
	} {
		at, ok, err := sampleEval(t).Time(mustCompile(t, source, Scope{}, Time))
		got := at.Format(time.RFC3339)
		if err != nil {
			got = "error"
		} else if !ok {
			got = "never"
		}
		if got != want {
			t.Errorf("%s = %s (%v), want %s", source, got, err, want)
		}
	}
}

func TestValue(t *testing.T) {
	for source, want := range map[string]any{
		`now`: noon, `duration('1d')`: day, `object.spec.replicas`: int64(3), `object.spec.ratio`: 0.5, `object.?kind`: "Job", `object.?absent`: nil,
	} {
		if got, err := sampleEval(t).Value(mustCompile(t, source, Scope{}, Any)); got != want || err != nil {
			t.Errorf("%s = %#v, %v", source, got, err)
		}
	}
}
