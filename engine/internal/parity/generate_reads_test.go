package parity

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"
)

// Each part of a rule reads fields that few others do, so that one part seldom hides what another forgot to ask for.
var (
	readingMatches = []string{
		`{namespaces: [shop]}`,
		`{labelSelector: "tier=a"}`,
		`{labelSelector: "!canary"}`,
		`{namespaceSelector: "stage in (test)"}`,
		`{fieldSelector: "status.phase!=Failed"}`,
		`{fieldSelector: "spec.nodeName=n1"}`,
	}
	readingLookups = []string{
		`{resource: configmaps, name: "${object.spec.volumes[0].configMap.name}"}`,
		`{resource: configmaps, labelSelector: {app: "${object.metadata.labels.app}"}}`,
		`{resource: configmaps, owned: true}`,
		`{resource: configmaps, where: "item.data.mode == object.spec.restartPolicy"}`,
		`{resource: [configmaps, pods], namespace: "*", where: "!has(item.metadata.annotations.note)"}`,
	}
	readingConditions = []string{
		`true`,
		`!has(object.spec.priority)`,
		`object.spec.priority > 0`,
		`object.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.value == 'on'))`,
		`size(object.metadata.annotations) > 1`,
		`'canary' in object.metadata.labels`,
		`object.metadata.labels[object.spec.schedulerName] == 'a'`,
		`condition(object, 'Ready').status != 'False'`,
		`namespaceObject.metadata.annotations.owner == 'ann'`,
		`size(related.others) != 1`,
		`related.others.all(o, o.?data.?size.orValue('') != '2')`,
		`variables.part.size() > 1`,
		`age(object.status.startTime) > duration('90m')`,
	}
	readingVariables = []string{`object.spec.containers.map(c, c.image)`, `object.spec.containers[0]`, `object.status`}
	readingOptions   = []string{
		``, ``, ``, `for: 1h,`, `limit: {deletes: 1, per: 1h},`,
		`keep: {newest: 1, per: object.spec.serviceAccountName, by: object.status.startTime},`,
	}
	readingActions = []string{
		`{delete: {}}`,
		`{delete: {gracePeriodSeconds: 0}}`,
		`{delete: {target: others}, when: "item.?immutable.orValue(false)"}`,
		`{deleteExpired: {at: "expiry(object, ['tend', 'kyverno'])"}}`,
		`{deleteExpired: {after: 2h, since: "condition(object, 'Ready').?lastTransitionTime"}}`,
		`{setCondition: {type: NAME, status: true, reason: Seen, message: "${hash(object.spec.containers)}"}}`,
		`{setCondition: {type: Ready, status: true, reason: Default, ifMissing: true}}`,
		`{removeCondition: Ready}`,
		`{removeCondition: Other}`,
		`{patch: {merge: {spec: {priority: 1, tolerations: [{key: a}]}}}}`,
		`{patch: {merge: {metadata: {labels: {canary: null}}}}}`,
		`{patch: {merge: {metadata: {annotations: {"${object.spec.schedulerName}": "${object.status.podIP}"}}}}}`,
		`{patch: {merge: {metadata: {labels: "${{'tier': 'a'}}"}}}}`,
		`{patch: {subresource: status, merge: {status: {phase: Running}}}}`,
		`{patch: {target: others, merge: {metadata: {labels: {app: "${item.metadata.labels.tier}"}}}}}`,
		`{create: {owned: true, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: "c${object.spec.priority}"}, data: {ip: "${object.status.podIP}"}}}}`,
		`{event: {type: Normal, reason: Seen, message: "${variables.part.size()} ${object.spec.nodeName}"}}`,
		`{http: {url: "http://hooks.test/${object.status.podIP}", body: {spec: "${object.spec}", others: "${related.others}"}}}`,
		`{job: {spec: {template: {spec: {restartPolicy: Never, containers: "${object.spec.containers}"}}}}}`,
		`{wait: "object.status.phase == 'Running'"}`,
	}
	// No rule has two of these.
	readingCleanups = []string{
		``, ``, `{addFinalizer: parity.test/NAME}, {cleanup: {steps: [{delete: {target: others}}]}}, `,
		`{cleanup: {finalizer: other.test/hold, steps: [{wait: "object.spec.nodeName == 'n1'"}], timeout: 1h, onTimeout: release}}, `,
	}
)

// In objects, <a|b> is a choice and NUMBER is the object's own.
const (
	readNamespace = `{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {stage: <test|test|live>}, annotations: {owner: <ann|bo>}}}`
	readPod       = `{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: pNUMBER, uid: pod-NUMBER, generation: <1|2>,
  labels: {tier: <a|b>, app: <x|z><|, canary: "1"><||, cleanup.kyverno.io/ttl: 3h>},
  annotations: {tier: 10.0.0.1<|, note: a><|, kubetend.io/ttl: 1h><|||||, kubetend.io/ignore: "true">}
  <|||, finalizers: [other.test/hold]|, finalizers: [parity.test/r0, other.test/hold], deletionTimestamp: "2026-01-01T00:00:00Z", deletionGracePeriodSeconds: 30>},
  spec: {nodeName: <n1|n2>, restartPolicy: <Never|Always>, schedulerName: <tier|app>, serviceAccountName: <a|b><|, priority: 0|, priority: 1>
    <|, tolerations: [{key: a}]|, tolerations: [{key: a, value: b}]>, volumes: [{name: v, configMap: {name: c<0|1|2>}}],
    containers: [{name: a, image: "a:<1|2>"<|, env: [{name: E, value: "on"}]|, envFrom: [{configMapRef: {name: c1}}]>}<|, {name: b, image: b}>]},
  status: {phase: <Running|Pending|Failed>, podIP: 10.0.0.<1|2>, startTime: "2025-12-31T2<1|2|3>:00:00Z"
    <|, conditions: [{type: Other, status: "True"}]
     |, conditions: [{type: Ready, status: "False", lastTransitionTime: "2025-12-31T23:00:00Z", extra: 1}, {type: Other, status: "True"}]>}}`
	readConfigMap = `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: cNUMBER, labels: {tier: <a|x>, app: <x|z>}, annotations: {<|note: a>}
  <|, ownerReferences: [{apiVersion: v1, kind: Pod, name: p0, uid: pod-0}]>}, immutable: <true|false>, data: {mode: <Never|Always>, size: "<1|2>"}}`
)

// generateReads makes rules that read objects in every way there is. Their outcome may depend on the order of visits.
func generateReads(t *rapid.T) scenario {
	// SampledFrom would favour the first choices.
	pick := func(choices []string) string { return rapid.Permutation(choices).Draw(t, "choice")[0] }
	var rules, objects strings.Builder
	rules.WriteString("rules:\n")
	for i := range rapid.IntRange(1, 2).Draw(t, "rules") {
		rule := fmt.Sprintf("  - {name: NAME, resource: pods, match: %s, related: {others: %s}, variables: {part: %q}, when: %q, %s actions: [%s%s, %s]}\n",
			pick(readingMatches), pick(readingLookups), pick(readingVariables), pick(readingConditions), pick(readingOptions),
			pick(readingCleanups), pick(readingActions), pick(readingActions))
		rules.WriteString(strings.ReplaceAll(rule, "NAME", fmt.Sprint("r", i)))
	}
	rules.WriteString(pick([]string{"", "", `  - {name: unused, resource: configmaps, related: {users: {resource: pods, uses: true}},
      when: size(related.users) == 0, limit: {haltAbove: 1}, actions: [{delete: {}}]}` + "\n"}))
	for i, text := range []string{readPod, readPod, readPod, readConfigMap, readConfigMap, readConfigMap, readNamespace} {
		objects.WriteString("---\n")
		for text = strings.ReplaceAll(text, "NUMBER", fmt.Sprint(i%3)); strings.Contains(text, "<"); {
			before, rest, _ := strings.Cut(text, "<")
			choices, after, _ := strings.Cut(rest, ">")
			text = before + pick(strings.Split(choices, "|")) + after
		}
		objects.WriteString(text + "\n")
	}
	return scenario{rules.String(), objects.String()}
}
