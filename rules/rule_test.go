package rules

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/rules/expr"
)

// everyField is a valid file that has each key of the format.
func everyField() string { return string(must(os.ReadFile("testdata/every-field.yaml"))) }

func TestFieldsReachTheRule(t *testing.T) {
	t.Parallel()
	set := mustLoad(t, everyField())
	wantEqual(t, "warnings", Diagnostics(set.Warnings).Error(), "")
	r := set.Rules[0]
	wantEqual(t, "match", fmt.Sprint(r.Match.Namespaces, r.Match.ExcludeNamespaces, r.Match.Names, r.Match.Labels, "; ", r.Match.NamespaceLabels, "; ", r.Match.Fields),
		"[dev-*] [dev-keep] [tls-?] app=web,tier notin (db); team=a; type=Opaque")
	wantEqual(t, "timing", fmt.Sprint(r.Keep.Newest, r.For, r.Limit.Deletes, r.Limit.Per, r.DryRun), "3 36h0m0s 10 1m0s true")
	wantEqual(t, "the look-ups", fmt.Sprint(r.Related["users"].Resources, r.Related["users"].Uses, r.Related["copies"].Owned), "[pods deployments.v1.apps] true true")
	remove := r.Actions[0].Verb.(*Delete)
	wantEqual(t, "delete", fmt.Sprintln(r.Actions[0].Target, r.Actions[0].ContinueOnError, remove.Propagation, *remove.GracePeriodSeconds), "copies true Foreground 0\n")

	r = set.Rules[1]
	cleanup := r.Actions[1].Verb.(*Cleanup)
	wantEqual(t, "addFinalizer", *r.Actions[0].Verb.(*AddFinalizer), AddFinalizer{"example.com/teardown", true})
	wantEqual(t, "cleanup", fmt.Sprintln(cleanup.Adopted, cleanup.Timeout, cleanup.ReleaseOnTimeout, len(cleanup.Steps)), "false 30m0s true 3\n")
	wantEqual(t, "okStatus", fmt.Sprint(cleanup.Steps[0].Verb.(*HTTP).OKStatus), "[404]")
}

func TestDefaults(t *testing.T) {
	t.Parallel()
	actions := mustRule(t, "actions: [addFinalizer: a.io/b, cleanup: {}, cleanup: {finalizer: a.io/theirs}, http: {url: 'https://a'}, deleteExpired: {after: 2w}]").Actions
	own, adopted, call := actions[1].Verb.(*Cleanup), actions[2].Verb.(*Cleanup), actions[3].Verb.(*HTTP)
	wantEqual(t, "the cleanups", fmt.Sprintln(own.Finalizer, own.Adopted, own.ReleaseOnTimeout, adopted.Adopted), "a.io/b false false true\n")
	wantEqual(t, "http", fmt.Sprint(constantJSON(t, call.Method), call.Timeout), `"POST"10s`)
	expiry := *actions[4].Verb.(*DeleteExpired)
	wantEqual(t, "its archive", *expiry.Archive, Archive{KeepFor: 3 * 24 * time.Hour, Volumes: true, Generated: true, Default: true})
	wantEqual(t, "deleteExpired", expiry, DeleteExpired{Delete: Delete{Propagation: "Background", Archive: expiry.Archive}, After: 14 * 24 * time.Hour})
}

func TestSpellingsOfAResource(t *testing.T) {
	t.Parallel()
	for written, want := range map[string]Resource{
		"Pod":                          {"", "", "pods"},
		"pods.v1":                      {"", "v1", "pods"},
		"pvc":                          {"", "", "persistentvolumeclaims"},
		"deployment":                   {"apps", "", "deployments"},
		"events":                       {"", "", "events"},
		"events.events.k8s.io":         {"events.k8s.io", "", "events"},
		"jobs.v1.batch":                {"batch", "v1", "jobs"},
		"{resource: cj}":               {"batch", "", "cronjobs"},
		"services.serving.knative.dev": {"serving.knative.dev", "", "services"},
		"dbs.v1beta1.example.com":      {"example.com", "v1beta1", "dbs"},
		"{group: v1.example.com, version: next, resource: dbs}": {"v1.example.com", "next", "dbs"},
	} {
		wantEqual(t, written, mustRule(t, "resource: "+written).Resources[0], want)
	}
	r := mustRule(t, `resource: "*"`, "match: {names: [a]}")
	wantEqual(t, "the wildcard", fmt.Sprint(r.Wildcard, r.Resources), "true []")
}

// A field that is left out of Reads is absent from the cache.
func TestReadsCoverSelectorsAndWrites(t *testing.T) {
	t.Parallel()
	r := mustRule(t, "resource: jobs",
		"match: {labelSelector: '!keep', namespaceSelector: team=a, fieldSelector: status.successful=1}",
		"variables: {v: object.spec.v}",
		"related: {pods: {resource: pods, name: '${variables.v}', labelSelector: {a: '${object.spec.a}'}, where: item.spec.w}}",
		"keep: {newest: 1, per: object.spec.per}",
		"actions:",
		"- setCondition: {type: A, status: '${object.spec.s}'}",
		"- patch: {target: pods, merge: {spec: {p: '${item.spec.q}'}}}",
		"- cleanup: {finalizer: a.io/b, steps: [wait: object.spec.done]}")
	for read, paths := range map[*expr.Fields]string{
		r.Reads.Object:          "metadata.labels.keep metadata.generation status.succeeded status.conditions spec.v spec.a spec.per spec.s spec.done",
		r.Reads.Namespace:       "metadata.labels.team",
		r.Reads.Related["pods"]: "metadata.labels spec.w spec.p spec.q",
	} {
		for path := range strings.FieldsSeq(paths) {
			needed := &expr.Fields{}
			needed.Add(strings.Split(path, ".")...)
			wantEqual(t, "that "+path+" is read", read.Covers(needed), true)
		}
		wantEqual(t, "what is read of spec.other", read.Child("spec") != nil && read.Child("spec").Child("other") != nil, false)
	}
}

func TestComputedSelectors(t *testing.T) {
	t.Parallel()
	const whole, value = "'${object.v}'", "{app: '${object.v}'}"
	for _, c := range []struct {
		selector string
		v        any
		want     string
	}{
		{value, "web", "app=web"},
		{value, int64(3), "app=3"},
		{whole, "a=b,!c", "a=b,!c"},
		{whole, map[string]any{"a": "b"}, "a=b"},
		{whole, map[string]any{"matchExpressions": []any{map[string]any{"key": "a", "operator": "Exists"}}}, "a"},
		{"{matchLabels: {a: b}, matchExpressions: [{key: c, operator: In, values: '${object.v}'}]}", []any{"d", "e"}, "a=b,c in (d,e)"},

		{value, "", "error"},
		{value, nil, "error"},
		{value, "web,tier=db", "error"},
		{whole, "", "error"},
		{whole, " ", "error"},
		{whole, nil, "error"},
		{whole, map[string]any{}, "error"},
		{whole, map[string]any{"matchLabels": map[string]any{}}, "error"},
		{whole, map[string]any{"matchLabels": map[string]any{"a": "b"}, "c": "d"}, "error"},
		{"{matchExpressions: [{key: c, operator: NotIn, values: '${object.v}'}]}", []any{}, "error"},
	} {
		lookup := mustRule(t, "related: {a: {resource: pods, labelSelector: "+c.selector+"}}").Related["a"]
		got := "error"
		if selector, err := lookup.Labels.Resolve(evalOn(map[string]any{"v": c.v})); err == nil {
			got = selector.String()
		}
		wantEqual(t, fmt.Sprintf("%s with %#v", c.selector, c.v), got, c.want)
	}
}

func TestFieldSelectorsFollowTheServer(t *testing.T) {
	t.Parallel()
	object := map[string]any{"status": map[string]any{"succeeded": int64(1), "phase": "Failed"}}
	for _, c := range []struct {
		resource, selector string
		want               bool
	}{
		{"pods", "status.phase=Failed", true},
		{"pods", "status.phase=Failed,spec.nodeName!=", false},
		{"pods", "spec.hostNetwork=false", true},
		{"jobs", "status.successful=1", true},
		{"replicasets", "status.replicas!=0", false},
	} {
		r := mustRule(t, "resource: "+c.resource, "match: {fieldSelector: '"+c.selector+"'}")
		wantEqual(t, c.selector, r.Match.MatchesFields(r.Resources[0].Group, r.Resources[0].Resource, object), c.want)
	}
}

func TestHaltAboveIsStrictlyAbove(t *testing.T) {
	t.Parallel()
	for written, most := range map[string]int{"0": 0, "50": 50, "0%": 0, "0.7%": 7, "29%": 290, "100%": 1000} {
		threshold := mustRule(t, "limit: {haltAbove: "+written+"}").Limit.HaltAbove
		wantEqual(t, written+" of 1000", fmt.Sprint(threshold, threshold.Exceeded(most, 1000), threshold.Exceeded(most+1, 1000)), written+" false true")
	}
}
