package expr

import (
	"strings"
	"testing"
)

func TestFunctionsThatBuildManifests(t *testing.T) {
	for _, source := range []string{
		`merge({'a': {'x': 1, 'y': 2}, 'b': [1], 'c': 1}, {'a': {'y': 3}, 'b': [2], 'c': {}}) == {'a': {'x': 1, 'y': 3}, 'b': [2], 'c': {}}`,
		`merge(object.metadata.labels, {'a': 'z'}) == {'a': 'z', 'b': '2', 'c': '3'} && object.metadata.labels.a == '1'`,
		`merge({}, {'t': now}).t == now && merge({'a': 1}, {'a': null}).a == null`,
		`toJson(merge(object.metadata.labels, {'a': omit()})) == '{"b":"2","c":"3"}'`,
		`toJson([1, omit(), {'a': object.spec.?absent.orValue(omit()), 'b': false ? 1 : omit()}]) == '[1,{}]'`,
		`toYaml({'b': ['no'], 'a': 1}) == 'a: 1\nb:\n- "no"\n' && fromYaml(toYaml(object.spec)) == object.spec`,
		`sha256('abc') == 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad' && sha256(b'abc') == sha256('abc')`,
	} {
		if holds, err := sampleEval(t).Bool(mustCompile(t, source, Scope{}, Bool), nil); !holds {
			t.Errorf("%s is false: %v", source, err)
		}
	}
}

func TestOmitLeavesOutOnlyAWholeValue(t *testing.T) {
	render := func(text string) (any, error) {
		value, err := CompileText(text, Scope{}, "")
		if err != nil {
			t.Fatal(err)
		}
		return sampleEval(t).Render(Map([]Entry{{Literal("field"), value}, {Literal("list"), List([]*Template{value})}}), nil)
	}
	rendered, err := render("${omit()}")
	if fields, _ := rendered.(map[string]any); err != nil || len(fields) != 1 || len(fields["list"].([]any)) != 0 {
		t.Errorf("got %v, %v", rendered, err)
	}
	if rendered, err := render("a${omit()}"); err == nil || !strings.Contains(err.Error(), "whole value") {
		t.Errorf("got %v, %v", rendered, err)
	}
}

func TestReadiness(t *testing.T) {
	const (
		job        = `"apiVersion": "batch/v1", "kind": "Job", `
		pod        = `"apiVersion": "v1", "kind": "Pod", `
		custom     = `"apiVersion": "example.com/v1", "kind": "Database", "metadata": {"generation": 2}, `
		deployment = `"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"generation": 2}, "spec": {"replicas": 2}, `
		available  = `"replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2, "conditions": [{"type": "Available", "status": "True"}]`
	)
	e := mustCompile(t, "ready(object)", Scope{}, Bool)
	for object, want := range map[string]string{
		`"apiVersion": "v1", "kind": "Secret"`: "ready",
		`"apiVersion": "v1", "kind": "Secret", "metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}`:                              "",
		deployment + `"status": {"observedGeneration": 2, ` + available + `}`:                                                          "ready",
		deployment + `"status": {"observedGeneration": 1, ` + available + `}`:                                                          "",
		deployment + `"status": {"conditions": [{"type": "Progressing", "reason": "ProgressDeadlineExceeded"}]}`:                       "failed",
		job + `"status": {"startTime": "2026-01-01T00:00:00Z", "active": 1}`:                                                           "",
		job + `"status": {"conditions": [{"type": "Complete", "status": "True"}]}`:                                                     "ready",
		job + `"status": {"conditions": [{"type": "Failed", "status": "True"}]}`:                                                       "failed",
		pod + `"status": {"phase": "Failed"}`:                                                                                          "failed",
		pod + `"status": {"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}`: "",
		custom + `"spec": {}`: "",
		custom + `"status": {"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]}`: "",
		custom + `"status": {"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 2}]}`: "ready",
		custom + `"status": {"conditions": [{"type": "Stalled", "status": "True"}]}`:                        "failed",
	} {
		got := ""
		ev := NewEval(Inputs{Object: e.Reads().Object.Trim(decode(t, "{"+object+"}")), Judge: func(_ map[string]any, found Readiness) Readiness {
			if found.Failure != "" {
				got = "failed"
			}
			return found
		}})
		isReady, err := ev.Bool(e, nil)
		if isReady {
			got = "ready"
		}
		if got != want || err != nil {
			t.Errorf("{%s} is %q, want %q: %v", object, got, want, err)
		}
	}
}
