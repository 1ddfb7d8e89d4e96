package expr

import (
	"strings"
	"testing"
)

func TestExplain(t *testing.T) {
	scope := scopeWith(t, "done", "object.status.phase == 'Succeeded' || object.status.phase == 'Failed'", "limit", "2")
	for source, want := range map[string]string{
		"age(" + completed + ") > duration('1h')":                "age(object.status.completionTime) = 42m, needs > 1h",
		"${age(" + created + ") > duration('1h')}":               "age(object.metadata.creationTimestamp) = 2h, which is > 1h",
		"duration('1d') <= age(" + created + ")":                 "age(object.metadata.creationTimestamp) = 2h, needs >= 1d",
		"object.kind == 'Job' && (object.spec.replicas < 2)":     "object.spec.replicas = 3, needs < 2",
		"object.kind == 'Job' && has(object.spec)":               "object.kind = 'Job'; has(object.spec) is true",
		"object.kind == 'é' || // why\n  object.kind != 'Pod'":   "object.kind = 'Job', which is != 'Pod'",
		"!(object.kind == 'Job' || true)":                        "object.kind = 'Job', needs != 'Job'",
		"!(object.spec.replicas > 5)":                            "object.spec.replicas = 3, which is <= 5",
		"!has(object.spec)":                                      "has(object.spec) is true",
		"!!(true && false)":                                      "!!(true && false) is false",
		"object.absent == 1 && object.kind in ['Pod', 'a && b']": "object.kind = 'Job', needs in ['Pod', 'a && b']",
		"'x' in object.metadata.labels":                          "'x' in object.metadata.labels is false",
		"'x' in object.spec.counts":                              "'x' in object.spec.counts is false: it is ['3']",
		"object.spec.replicas < size(related.pods)":              "object.spec.replicas = 3, needs < size(related.pods) (2)",
		"object.spec.replicas <= variables.limit":                "object.spec.replicas = 3, needs <= 2",
		"true && variables.done":                                 "object.status.phase = 'Running', needs == 'Succeeded'; object.status.phase = 'Running', needs == 'Failed'",
		"related.pods.all(p,\n  p.kind == 'Pod')":                "related.pods.all(p, p.kind == 'Pod') is false",
		"object.kind + '\\x1b[2J' == ''":                         `object.kind + '\x1b[2J' = 'Job\x1b[2J', needs == ''`,
		"object.absent":                                          "rules.yaml:4:11: no such key: absent in object; if it may be missing, write .?absent.orValue(DEFAULT)",
	} {
		if got := sampleEval(t).Explain(mustCompile(t, source, scope, Bool)); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestSecretDataIsNeverShown(t *testing.T) {
	const object = `{"kind": "Secret", "type": "Opaque", "data": {"k": "hunter2"}, "stringData": {"k": "hunter2"},
		"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}}}`
	evalOn := func(kind string) *Eval {
		secret := decode(t, strings.Replace(object, "Secret", kind, 1))
		return NewEval(Inputs{Object: secret, Related: func(string) ([]map[string]any, error) { return []map[string]any{secret}, nil }})
	}
	scope := scopeWith(t, "value", "object.data.k", "data", "object.data", "bad", "duration(object.data.k)")
	for _, source := range []string{
		"object.data.k == ''",
		"object.stringData.k != ''",
		"object['da' + 'ta'].k == ''",
		"object.type == variables.value",
		"variables.data.k == ''",
		"related.pods.map(s, s.data.k) == []",
		"object.metadata.annotations['kubectl.kubernetes.io/last-applied-configuration'] == ''",
		"timestamp(object.data.k) > now",
		"variables.bad > duration('1h')",
		"object.metadata[related.pods[0].data.k] == 1",
	} {
		e, ofSecrets := mustCompile(t, source, scope, Bool), scope
		ofSecrets.SecretLookups = scope.Related
		if got := evalOn("Secret").Explain(mustCompile(t, source, ofSecrets, Bool)); strings.Contains(got, "hunter2") {
			t.Errorf("%s: %s", source, got)
		}
		if got := evalOn("ConfigMap").Explain(e); !strings.Contains(got, "hunter2") {
			t.Errorf("%s on a ConfigMap: %s", source, got)
		}
	}
	for source, want := range map[string]string{
		"object.data.k != '' && object.type == 'TLS'": "object.type = 'Opaque', needs == 'TLS'",
		"object.data.other == ''":                     "rules.yaml:4:11: no such key: other in object.data; if it may be missing, write .?other.orValue(DEFAULT)",
	} {
		if got := evalOn("Secret").Explain(mustCompile(t, source, scope, Bool)); got != want {
			t.Errorf("%s: %s", source, got)
		}
	}
	if _, _, err := evalOn("Secret").Time(mustCompile(t, "object.data.k", scope, Time)); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("Time: %v", err)
	}
}
