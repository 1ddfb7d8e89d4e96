package rules

import (
	"strings"
	"testing"
)

func TestADeleteOfEverythingIsRefused(t *testing.T) {
	t.Parallel()
	const since = "actions: [deleteExpired: {after: 1d, since: \"object.metadata.?annotations['a']"
	for text, refused := range map[string]bool{
		deletes:                                         true,
		"dryRun: true":                                  true,
		"actions: [deleteExpired: {after: 1d}]":         true,
		"for: 1h":                                       true,
		"window: {cron: '@daily', duration: 1h}":        true,
		"match: {excludeNamespaces: [a]}":               true,
		"match: {names: [a, '*']}":                      true,
		"keep: {newest: 3}":                             true,
		"when: 'true'":                                  true,
		"when: now > timestamp('2020-01-01T00:00:00Z')": true,
		since + ".orValue(object.metadata.creationTimestamp)\"}]":                    true,
		"actions: [delete: {}, wait: has(object.metadata.labels)]":                   true,
		"related: {all: {resource: '*'}}\nactions: [delete: {target: all}]":          true,
		"related: {all: {resource: ns}}\nactions: [delete: {target: all}]":           true,
		"related: {a: {resource: pv, namespace: a}}\nactions: [delete: {target: a}]": true,
		since + "\"}]": false,
		"actions: [deleteExpired: {at: \"expiry(object, ['tend'])\"}]": false,
		"match: {names: [pr-*]}":                                                false,
		"match: {namespaces: [ci]}":                                             false,
		"match: {labelSelector: a}":                                             false,
		"match: {namespaceSelector: a}":                                         false,
		"match: {fieldSelector: metadata.name=a}":                               false,
		"when: has(object.metadata.labels)":                                     false,
		"actions: [{when: has(object.metadata.labels), delete: {}}]":            false,
		"actions: [wait: has(object.metadata.labels), delete: {}]":              false,
		"related: {a: {resource: pods}}\nactions: [delete: {target: a}]":        false,
		"related: {a: {resource: ns, name: a}}\nactions: [delete: {target: a}]": false,
	} {
		for _, resource := range []string{`"*"`, "namespaces", "[pods, ns]"} {
			_, err := load(oneRule("resource: "+resource, text))
			if (err != nil) != refused || refused && !strings.Contains(err.Error(), "nothing narrows") {
				t.Errorf("%s on %s: %v", text, resource, err)
			}
		}
	}
}

func TestTheDataOfASecretIsNotSaved(t *testing.T) {
	t.Parallel()
	const lookups = "related: {s: {resource: Secret}, c: {resource: cm}}"
	call := func(options string) string { return "actions: [http: {url: 'https://a', " + options + "}]" }
	if _, err := load(oneRule(lookups, call("save: {a: 'related.s[0].data.k'}"))); err == nil || !strings.Contains(err.Error(), "data of a Secret") {
		t.Errorf("got %v", err)
	}
	wantEqual(t, "with a Secret", mustRule(t, lookups, call("body: '${related.s[0].data}', save: {a: response.body}")).SavedEchoes, true)
	wantEqual(t, "with a ConfigMap", mustRule(t, lookups, call("body: '${related.c[0].data}', save: {a: response.body}")).SavedEchoes, false)
}
