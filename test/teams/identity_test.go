package teams

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/test/testenv"
)

func accountOf(namespace string) string {
	return "system:serviceaccount:" + namespace + ":tend-ruleset"
}

// drivenVerbs has, for each verb that a team may use, an action on the Widget of that name and how to see that it has run.
var drivenVerbs = map[string]struct {
	action string
	ran    func(m *team, widget *unstructured.Unstructured) bool
}{
	"delete":        {`{delete: {archive: 1h}}`, isGone},
	"deleteExpired": {`{deleteExpired: {after: 1s, notice: {period: 1s, steps: [{event: {type: Normal, reason: Soon}}]}}}`, isGone},
	"evict": {`{evict: {target: pods}}`, func(m *team, _ *unstructured.Unstructured) bool {
		return cluster.Find(m, m.ref("v1", "Pod", "evicted")) == nil
	}},
	"setCondition": {`{setCondition: {type: New, status: "True", reason: Set}}`, func(_ *team, w *unstructured.Unstructured) bool {
		return testenv.Condition(w, "New") != nil
	}},
	"removeCondition": {`{removeCondition: Old}`, func(_ *team, w *unstructured.Unstructured) bool { return testenv.Condition(w, "Old") == nil }},
	"patch":           {`{patch: {merge: {spec: {passed: true}}}}`, hasPassed},
	"wait":            {`{wait: "namespaceObject.metadata.name == '$NS'"}, {patch: {merge: {spec: {passed: true}}}}`, hasPassed},
	"create":          {`{create: {object: {apiVersion: v1, kind: ServiceAccount, metadata: {name: created}}}}`, makes("v1", "ServiceAccount", `"created"`)},
	"apply":           {`{apply: {prune: true, object: {apiVersion: v1, kind: Secret, metadata: {name: applied}}}}`, makes("v1", "Secret", `"applied"`)},
	"event":           {`{event: {type: Normal, reason: Driven}}`, makes("v1", "Event", `"Driven"`)},
	"job":             {`{job: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: driven}]}}}}}`, makes("batch/v1", "Job", `"driven"`)},
}

// drivenLookups has, for each key of a look-up that a team may use, one that finds the ConfigMap "found".
var drivenLookups = map[string]string{
	"resource":      `{resource: configmaps}`,
	"namespace":     `{resource: configmaps, namespace: $NS}`,
	"name":          `{resource: configmaps, name: found}`,
	"labelSelector": `{resource: configmaps, labelSelector: found}`,
	"owned":         `{resource: configmaps, owned: true}`,
	"where":         `{resource: configmaps, where: "item.metadata.name == 'found'"}`,
	"uses":          `{resource: pods, uses: true}`,
}

// refusedWords has a rule for each verb, and each key of a look-up, that a team may not use.
var refusedWords = map[string]string{
	"http":         `resource: configmaps, actions: [{http: {url: "https://example.com", headers: {Key: "${secret('key')}"}}}]`,
	"addFinalizer": `resource: configmaps, actions: [{addFinalizer: example.com/a}, {cleanup: {}}]`,
	"cleanup":      `resource: configmaps, actions: [{cleanup: {finalizer: example.com/a}}]`,
	"mentions":     `resource: configmaps, related: {a: {resource: "*", mentions: true}}, actions: [{wait: "size(related.a) > 0"}]`,
	"mayRead":      `resource: configmaps, related: {a: {resource: "*", mayRead: true}}, actions: [{wait: "size(related.a) > 0"}]`,
}

func isGone(_ *team, widget *unstructured.Unstructured) bool { return widget == nil }

func hasPassed(_ *team, widget *unstructured.Unstructured) bool {
	return testenv.Field(widget, "spec", "passed") == true
}

func makes(apiVersion, kind, text string) func(*team, *unstructured.Unstructured) bool {
	return func(m *team, _ *unstructured.Unstructured) bool {
		return strings.Contains(testenv.JSON(m, cluster.List(m, m.ref(apiVersion, kind, ""))), text)
	}
}

func TestEveryVerbAndLookupIsDrivenOrRefused(t *testing.T) {
	for _, verb := range rules.Verbs() {
		if _, driven := drivenVerbs[verb.Name()]; !driven && refusedWords[verb.Name()] == "" {
			t.Errorf("the verb %s is neither driven nor refused here", verb.Name())
		}
	}
	var schema any
	testenv.Must(t, json.Unmarshal([]byte(testenv.Offline(t).Tend(t, "schema").OK(t)), &schema))
	keys := lookupKeys(schema)
	if len(keys) < len(drivenLookups) {
		t.Fatalf("the schema has only these keys of a look-up: %v", keys)
	}
	for _, key := range keys {
		if drivenLookups[key] == "" && refusedWords[key] == "" {
			t.Errorf("the key %s of a look-up is neither driven nor refused here", key)
		}
	}
}

func lookupKeys(schema any) (keys []string) {
	switch schema := schema.(type) {
	case []any:
		for _, below := range schema {
			keys = append(keys, lookupKeys(below)...)
		}
	case map[string]any:
		for key, below := range schema {
			if schema["where"] != nil && schema["owned"] != nil {
				keys = append(keys, key)
			}
			keys = append(keys, lookupKeys(below)...)
		}
	}
	return keys
}

func everyVerbAndLookup(t *testing.T) {
	m, _ := boundTeam(t)
	widget := func(name string) testenv.Ref {
		return m.apply(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: ` + strings.ToLower(name) + `}, status: {conditions: [{type: Old, status: "True"}]}}`)
	}
	owner := cluster.Get(t, widget("owner"))
	m.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: found, labels: {found: "true"},
  ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: owner, uid: ` + string(owner.GetUID()) + `}]}}`)
	m.apply(`{apiVersion: v1, kind: Pod, metadata: {name: evicted}, spec: {containers: [{name: a, image: a}]}}`)
	m.apply(`{apiVersion: v1, kind: Pod, metadata: {name: found}, spec: {containers: [{name: a, image: a, envFrom: [{configMapRef: {name: found}}]}]}}`)

	var list []string
	for name, verb := range drivenVerbs {
		rule := "{name: NAME, resource: widgets.example.com, match: {names: [NAME]}, related: {pods: {resource: pods, name: evicted}}, when: size(related.pods) < 2, actions: ["
		list = append(list, strings.ReplaceAll(rule, "NAME", widget(name).Name)+verb.action+"]}")
	}
	// Each deletes a Service of its own, so that the look-up is also confirmed by a live read.
	var targets []testenv.Ref
	for key, lookup := range drivenLookups {
		name, subject := "by-"+strings.ToLower(key), "resource: widgets.example.com, match: {names: [owner]}"
		if key == "uses" {
			subject = "resource: configmaps, match: {names: [found]}"
		}
		targets = append(targets, m.apply(`{apiVersion: v1, kind: Service, metadata: {name: `+name+`}, spec: {type: ExternalName, externalName: example.com}}`))
		list = append(list, "{name: "+name+", "+subject+", related: {a: "+lookup+", target: {resource: services, name: "+name+`}},
  when: "related.a.exists(one, one.metadata.name == 'found')", for: 1s, actions: [{delete: {target: target}}]}`)
	}
	set := m.ruleSet("everything", strings.Join(list, ",\n  "))
	m.shows(set, "Ready", "Active")
	for name, verb := range drivenVerbs {
		testenv.Eventually(t, name+" has run", func() bool {
			return verb.ran(m, cluster.Find(t, m.ref("example.com/v1", "Widget", strings.ToLower(name))))
		})
	}
	cluster.WaitGone(t, targets...)
}

// audit reads all that tend has asked for in all the tests.
func (p *platform) audit(t *testing.T) {
	impersonated := 0
	for _, request := range cluster.Audit(t, p.account) {
		of, as := request.ObjectRef, request.ImpersonatedUser.Username
		home := of.Namespace
		if of.Resource == "namespaces" {
			home = of.Name
		}
		reads := slices.Contains([]string{"get", "list", "watch"}, request.Verb)
		switch {
		case of.Resource == "" && reads: // Discovery and schemas.
		case as != "" && of.Resource == "selfsubjectaccessreviews":
		case as != "" && as == accountOf(home) && strings.HasPrefix(home, "team-"):
			impersonated++
		case as == "" && of.Resource == "rulesets" && (reads || of.Subresource == "status"):
		// What is left is for the platform's own rule.
		case as == "" && (home == platformNamespace || of.Resource == "limitranges"):
		case as == "" && reads && home == "" && (of.Resource == "namespaces" || of.Resource == "persistentvolumes"):
		case as == "" && of.Resource == "events" && strings.Contains(string(request.RequestObject), `"kind":"LimitRange"`):
		default:
			t.Errorf("as %q: %s", as, request)
		}
	}
	if impersonated < len(drivenVerbs) {
		t.Errorf("only %d requests were impersonated", impersonated)
	}
}
