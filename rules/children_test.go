package rules

import (
	"strings"
	"testing"
)

func TestWhatOperatorsMayNotWrite(t *testing.T) {
	t.Parallel()
	const web = "{id: web, apply: {object: {apiVersion: v1, kind: Service, metadata: {name: w}}}}"
	const pruning = "apply: {prune: true, object: {apiVersion: v1, kind: Secret, metadata: {name: s}}}"
	making := func(verb, options, kind, fields string) string {
		return "actions: [" + verb + ": {" + options + " object: {apiVersion: v1, kind: " + kind + ", " + fields + "}}]"
	}
	for _, c := range []struct{ fields, want string }{
		{"variables: {up: ready(children.web)}, status: {up: '${variables.up}'}, actions: [" + web + ", wait: variables.up]", ""},
		{"actions: [" + web + ", wait: ready(children.wep)]", `did you mean "web"?`},
		{"actions: [wait: ready(children.web), " + web + "]", "entries above it"},
		{"actions: [" + web + ", wait: has(children.web)]", "waits for it"},
		{"when: ready(children.web), actions: [" + web + "]", "whether the rule applies"},
		{"variables: {a: children.web, b: ready(variables.a)}, when: variables.b, actions: [" + web + "]", "variables.b reads children.web"},
		{"actions: [" + web + ", addFinalizer: a.test/f, cleanup: {steps: [wait: ready(children.web)]}]", "a finalizer must not wait"},
		{"actions: [" + web + ", {when: ready(children.web), " + pruning + "}]", "would prune its objects"},
		{"variables: {all: 'children.web.?status.shards.orValue([])'}, actions: [" + web + ", {forEach: variables.all, " + pruning + "}]", "would prune its objects"},
		{"actions: [" + web + ", wait: ready(children.web), {forEach: children.web.status.shards, " + pruning + "}]", ""},
		{"actions: [" + web + ", apply: {replace: true, object: {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: '${ready(children.web)}'}}}]", "would replace"},
		{"actions: [wait: {message: soon}]", `needs "until"`},
		{"status: {conditions: []}", "reportTo and setCondition"},
		{"status: {observedGeneration: 1}", "leave it out"},
		{making("apply", "", "Secret", "metadata: {name: n}, stringData: {a: '${random(8)}'}"), "only in the object of a create"},
		{making("create", "", "Secret", "metadata: {name: '${hash(random(8))}'}"), "cannot come from random()"},
		{"variables: {a: random(8)}", "only in the object of a create"},
		{making("apply", "replace: true,", "PersistentVolumeClaim", "metadata: {name: n}"), "never replaced"},
		{making("apply", "replace: true,", "Secret", "metadata: {name: n}, stringData: {at: '${now}'}"), "again and again"},
		{making("apply", "owned: true,", "Namespace", "metadata: {name: n}"), "warning: Kubernetes deletes an owned Namespace"},
	} {
		if got := outcome("", "widgets.example.com", c.fields); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s\n got %q\nwant %q", c.fields, got, c.want)
		}
	}
}
