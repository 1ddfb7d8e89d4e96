package parity

import (
	"fmt"
	"strings"
	"time"

	"pgregory.net/rapid"
)

var start = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// scenario is generated rules and objects, as YAML.
//
// The controller visits objects in no fixed order, so the outcome must not depend
// on one. Whatever a look-up or keep could race with falls due at an instant of its
// own: the seconds of every age, and the minutes of every duration, are distinct.
type scenario struct{ rules, objects string }

const teardown = `{addFinalizer: parity.test/%[1]s}, {cleanup: {steps: [%[2]s]}}`

// gadgetRules take the rule's name, a duration and a number from 1 to 2.
var gadgetRules = []string{
	`actions: [{deleteExpired: {after: %[2]s}}]`,
	`actions: [{deleteExpired: {at: "object.?status.?until"}}]`,
	`when: "age(object.metadata.creationTimestamp) > duration('%[2]s')", actions: [{delete: {}}]`,
	`when: "object.spec.size >= %[3]d", for: %[2]s, actions: [{delete: {}}]`,
	`keep: {newest: %[3]d, per: object.metadata.labels.tier}, for: %[2]s, actions: [{delete: {}}]`,
	`window: {cron: "0 %[3]d * * *", duration: 30m, timeZone: UTC}, actions: [{patch: {merge: {spec: {%[1]s: open}}}}]`,
	`actions: [{patch: {merge: {metadata: {labels: {%[1]s: "${age(object.metadata.creationTimestamp) > duration('%[2]s') ? 'old' : 'new'}"}}}},
	  when: "age(object.metadata.creationTimestamp) > duration('%[2]s') || !('%[1]s' in object.metadata.labels)"}]`,
	`when: "age(object.metadata.creationTimestamp) >= duration('%[2]s')", actions: [{event: {type: Normal, reason: Aged}}, {http: {url: "http://hooks.test/%[1]s"}}]`,
	`related: {maps: {resource: configmaps, labelSelector: {gadget: "${object.metadata.name}"}}},
	  actions: [{setCondition: {type: %[1]s, status: "${size(related.maps) > 0}", reason: Counted}}]`,
	`actions: [{wait: "age(object.metadata.creationTimestamp) > duration('%[2]s')"},
	  {create: {owned: true, object: {apiVersion: v1, kind: ServiceAccount, metadata: {name: "${object.metadata.name}-%[1]s"}}}}]`,
	`actions: [` + fmt.Sprintf(teardown, "%[1]s", `{http: {url: "http://hooks.test/${object.metadata.name}", method: DELETE}}`) + `]`,
	`actions: [` + fmt.Sprintf(teardown, "%[1]s", `{wait: "age(object.metadata.deletionTimestamp) >= duration('%[2]s')"}`) + `]`,
	`related: {maps: {resource: configmaps, labelSelector: {gadget: "${object.metadata.name}"}}},
	  actions: [` + fmt.Sprintf(teardown, "%[1]s", `{delete: {target: maps}}, {wait: "size(related.maps) == 0"}`) + `]`,
}

var configMapRules = []string{
	`actions: [{deleteExpired: {after: %[2]s}}]`,
	`related: {gadget: {resource: gadgets.parity.test, name: "${object.metadata.labels.gadget}"}},
	  when: size(related.gadget) == 0, for: %[2]s17s, actions: [{delete: {}}]`,
}

func generate(t *rapid.T) scenario {
	var rules, objects strings.Builder
	rules.WriteString("rules:\n")
	for i := range rapid.IntRange(3, 7).Draw(t, "rules") {
		resource, bodies := "gadgets.parity.test", gadgetRules
		if rapid.IntRange(0, 4).Draw(t, "type") == 4 {
			resource, bodies = "configmaps", configMapRules
		}
		name := fmt.Sprintf("r%d", i)
		after := fmt.Sprintf("%dh%dm", rapid.IntRange(1, 5).Draw(t, "hours"), i+1)
		body := strings.NewReplacer("%[1]s", name, "%[2]s", after, "%[3]d", fmt.Sprint(rapid.IntRange(1, 2).Draw(t, "number")), "\t", "  ").
			Replace(rapid.Permutation(bodies).Draw(t, "body")[0])
		selector := rapid.SampledFrom([]string{"tier", "tier=a", "tier!=a"}).Draw(t, "selector")
		fmt.Fprintf(&rules, "  - {name: %s, resource: %s, match: {namespaces: [shop], labelSelector: %q}, %s}\n", name, resource, selector, body)
	}
	metadata := func(name string, seconds int) string {
		age := time.Duration(rapid.IntRange(0, 2).Draw(t, "age"))*10*time.Minute + time.Duration(seconds)*time.Second
		return fmt.Sprintf("namespace: shop, name: %s, creationTimestamp: %s", name, start.Add(-age).Format(time.RFC3339))
	}
	tier := rapid.SampledFrom([]string{"a", "b"})
	for i := range rapid.IntRange(2, 5).Draw(t, "gadgets") {
		finalizers := rapid.SampledFrom([]string{"", "", "other.test/hold"}).Draw(t, "finalizers")
		status := rapid.SampledFrom([]string{"", fmt.Sprintf("until: 2026-01-01T03:45:5%dZ", i)}).Draw(t, "status")
		fmt.Fprintf(&objects, "---\n{apiVersion: parity.test/v1, kind: Gadget, metadata: {%s, labels: {tier: %s}, finalizers: [%s]}, spec: {size: %d}, status: {%s}}\n",
			metadata(fmt.Sprint("g", i), 1+i), tier.Draw(t, "tier"), finalizers, rapid.IntRange(0, 2).Draw(t, "size"), status)
	}
	for i := range rapid.IntRange(0, 4).Draw(t, "configmaps") {
		fmt.Fprintf(&objects, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {%s, labels: {tier: %s, gadget: g%d}}}\n",
			metadata(fmt.Sprint("c", i), 25+i), tier.Draw(t, "tier"), rapid.IntRange(0, 4).Draw(t, "gadget"))
	}
	return scenario{rules.String(), objects.String()}
}
