package plan_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/typecheck"
)

// besideMembers is a rule on Services, with these keys and one entry that makes a Secret, ahead of membersRule.
func besideMembers(keys, entry, metadata string) string {
	return "[{name: other, resource: services, " + keys + ", actions: [{" + entry + ", create: {object: {apiVersion: v1, kind: Secret, metadata: " + metadata + "}}}]}, " +
		strings.TrimPrefix(membersRule("name: r", members), "[")
}

const (
	allPods   = "related: {pods: {resource: pods}}"
	someFail  = `related: {pods: {resource: pods, where: "item.metadata.labels.app == 'a'"}}`
	itemsName = `{name: "${item.metadata.name}"}`
)

func TestAChildStaysWhileAnEntryThatMayYieldItFailsOnAnotherObject(t *testing.T) {
	for name, rules := range map[string]string{
		"where":                besideMembers(someFail, "forEach: related.pods", itemsName),
		"forEach":              besideMembers(allPods, `forEach: "related.pods.filter(p, p.metadata.labels.app == 'a')"`, itemsName),
		"an element":           besideMembers(allPods, `forEach: related.pods, when: "item.metadata.labels.app == 'a'"`, itemsName),
		"the entry's when":     besideMembers(someFail, "when: size(related.pods) > 0", "{name: bob}"),
		"the rule's when":      besideMembers(someFail+", when: size(related.pods) > 0", "id: e", "{name: bob}"),
		"a name that fits":     besideMembers(someFail, "forEach: related.pods", `{name: "b${item.metadata.name.substring(1, 2)}b"}`),
		"a list that is known": besideMembers(someFail+", when: size(related.pods) > 0", "forEach: \"['bob']\"", `{name: "${item}"}`),
		"any namespace":        besideMembers(someFail, "forEach: related.pods", `{name: "${item.metadata.name}", namespace: "${item.metadata.namespace}"}`),
	} {
		t.Run(name, func(t *testing.T) {
			w := team(t, rules)
			w.create("{Service a/s: , Pod a/bob: {labels: {app: a}}, Pod a/stray: }")
			w.patch(bobLeaves)
			w.expectNothingFor(time.Hour)
			w.restart(rules)
			w.expectNothingFor(time.Hour)
			w.expectWarning("ConfigMap a/x", "fails for Service a/s, in rule other, and may yield it")

			w.delete("Pod a/stray")
			w.expectNothingFor(time.Hour)
			w.delete("Pod a/bob")
			w.advance(time.Minute)
			w.expect(pruneBob)
		})
	}
}

func TestAnEntryThatFailsHoldsNoChildThatItCouldNotYield(t *testing.T) {
	for name, c := range map[string]struct{ rules, objects string }{
		"another namespace":                       {besideMembers(someFail, "forEach: related.pods", itemsName), "{Service b/s: , Pod b/stray: }"},
		"a fixed namespace":                       {besideMembers(someFail, "forEach: related.pods", `{name: "${item.metadata.name}", namespace: b}`), "{Service a/s: , Pod a/stray: }"},
		"another prefix":                          {besideMembers(someFail, "forEach: related.pods", `{name: "x${item.metadata.name}"}`), "{Service a/s: , Pod a/stray: }"},
		"another suffix":                          {besideMembers(someFail, "forEach: related.pods", `{name: "${item.metadata.name}x"}`), "{Service a/s: , Pod a/stray: }"},
		"another list":                            {besideMembers(someFail, "when: size(related.pods) > 0, forEach: \"['cy']\"", `{name: "${item}"}`), "{Service a/s: , Pod a/stray: }"},
		"an entry that does not apply":            {besideMembers(someFail+", when: size(related.pods) > 0", "when: 'false'", "{name: bob}"), "{Service a/s: , Pod a/stray: }"},
		"the parent is at fault, after a look-up": {besideMembers(allPods, "when: size(related.pods) > 0, forEach: object.spec.externalIPs", `{name: "${item}"}`), "{Service a/s: , Pod a/p: }"},
		"another name":                            {besideMembers(someFail, "when: size(related.pods) > 0", "{name: cy}"), "{Service a/s: , Pod a/stray: }"},
		"the parent is at fault":                  {besideMembers(allPods+", when: size(related.pods) > 0", "forEach: object.spec.externalIPs", `{name: "${item}"}`), "{Service a/s: , Pod a/p: }"},
	} {
		t.Run(name, func(t *testing.T) {
			w := team(t, c.rules)
			w.create(c.objects)
			w.patch(bobLeaves)
			w.expect(pruneBob)
		})
	}
}

func TestAParentThatFailsHoldsOnlyTheDataOfItsLike(t *testing.T) {
	for kind, pruned := range map[string][]string{"Secret": {pruneBob}, "PersistentVolumeClaim": nil} {
		t.Run(kind, func(t *testing.T) {
			const each = `forEach: "related.list[0].metadata.annotations.members.split(',')"`
			w := newWorld(t, membersRule(`name: r, related: {list: {resource: pods, name: "${object.metadata.name}"}}`,
				`{`+each+`, apply: {prune: true, object: {apiVersion: v1, kind: `+kind+`, metadata: {name: "${item}"}}}},
				{`+each+`, when: "item == 'cy'", create: {object: {apiVersion: v1, kind: `+kind+`, metadata: {name: "${item}"}}}}`))
			w.create(`{ConfigMap a/x: {labels: {team: a}}, Pod a/x: {annotations: {members: "ann,bob"}}, ConfigMap a/y: {labels: {team: a}}, Pod a/y: }`)
			w.expect("apply "+kind+" a/ann", "apply "+kind+" a/bob")
			w.patch("Pod a/x: {annotations: {members: ann}}")
			w.expect(pruned...)
		})
	}
}

func TestAChildStaysWhileAnEntryThatMayYieldItMissesAnObject(t *testing.T) {
	w := team(t, besideMembers("related: {list: {resource: pods, name: list}}", `forEach: "related.list[0].metadata.annotations.names.split(',')"`, `{name: "${item}"}`))
	w.create("Service a/s:")
	w.patch(bobLeaves)
	w.expectNothingFor(time.Hour)
	w.create("Pod a/list: {annotations: {names: ann}}")
	w.advance(time.Minute)
	w.expect(pruneBob)
}

func TestAnEntryThatMayYieldAnyNameKeepsNoAccessFromBeingRevoked(t *testing.T) {
	w := newWorld(t, strings.ReplaceAll(besideMembers(someFail, "forEach: related.pods", itemsName), "v1, kind: Secret", "rbac.authorization.k8s.io/v1, kind: RoleBinding"))
	w.create(`{ConfigMap a/x: {labels: {team: a}, data: {members: "ann,bob"}}, Service a/s: , Pod a/stray: }`)
	w.expect("apply RoleBinding a/ann", "apply RoleBinding a/bob")
	w.patch(bobLeaves)
	w.expect("delete RoleBinding a/bob")
}

func TestAChildStaysWhileALookUpThatMayYieldItIsOutOfScope(t *testing.T) {
	w := newWorld(t, besideMembers("related: {pods: {resource: pods, namespace: b}}", "when: size(related.pods) > 0", "{name: bob}"), inNamespaces("a"))
	w.create(`{ConfigMap a/x: {labels: {team: a}, data: {members: "ann,bob"}}, Service a/s: }`)
	w.expect("apply Secret a/ann", "apply Secret a/bob")
	w.patch(bobLeaves)
	w.expectNothingFor(time.Hour)
	w.expectWarning("ConfigMap a/x", "in rule other, and may yield it")
}

func TestAChildStaysWhileARuleThatMayYieldItCannotRunOnItsParents(t *testing.T) {
	sound := besideMembers("when: 'true'", "id: e", "{name: bob}")
	named := &typecheck.Schema{Type: typecheck.Map, Fields: map[string]*typecheck.Schema{
		"data": nil, "metadata": {Type: typecheck.Map, Fields: map[string]*typecheck.Schema{"name": {Type: typecheck.String}}},
	}}
	for name, breaks := range map[string]func(*world){
		"their API is away": func(w *world) {
			w.missing, w.whyMissing = "services", errors.New("discovery failed")
			w.restart(sound)
		},
		"it has a type error": func(w *world) { w.reload(besideMembers("when: object.metadata.name == 1", "id: e", "{name: bob}")) },
	} {
		t.Run(name, func(t *testing.T) {
			w := team(t, sound)
			w.config.Schema = func(*kube.Type) (*typecheck.Schema, error) { return named, nil }
			w.create("Service a/s:")
			w.patch(bobLeaves)
			w.expectNothing()
			breaks(w)
			w.expectNothingFor(time.Hour)
			w.expectError("ConfigMap a/x", "cannot tell what rule other yields")

			w.delete("Service a/s")
			w.missing = ""
			w.reload(sound)
			w.advance(time.Minute)
			w.expect(pruneBob)
		})
	}
}

func TestARuleThatWaitsForItsCRDHoldsNoPrune(t *testing.T) {
	rules := besideMembers("when: 'true'", "id: e", "{name: bob}")
	w := team(t, rules)
	w.missing, w.whyMissing = "services", kube.ErrNotInstalled
	w.reload(rules)
	w.patch(bobLeaves)
	w.expect(pruneBob)
}

func TestAnEntryThatFailsMayYieldIntoTheNamespaceOfAnyElement(t *testing.T) {
	for _, namespace := range []string{"${item}", "${string(item)}", "team-${item}", "${item == 'x' ? 'a' : 'b'}"} {
		w := team(t, besideMembers(someFail, `forEach: "related.pods.map(p, p.metadata.name)"`, `{name: bob, namespace: "`+namespace+`"}`))
		w.create("{Service b/s: , Pod b/stray: }")
		w.patch(bobLeaves)
		w.expectNothing()
	}
}
