package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const (
	store    = "Store a/x"
	password = `{create: {owned: true, object: {apiVersion: v1, kind: Secret, metadata: {name: password}, stringData: {key: "${random(8)}"}}}}`
	database = "{apply: {owned: true, object: {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}}}}"
	settings = "{id: settings, apply: {owned: true, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}}}"
)

// stores has a rule that deletes old Stores with some options, and perhaps one that runs entries on all.
func stores(options string, entries ...string) string {
	list := "\n- {name: expire, resource: stores.example.com, match: {labelSelector: old}, actions: [delete: {" + options + "}]}"
	if len(entries) > 0 {
		list += "\n- {name: run, resource: stores.example.com, related: {all: {resource: secrets}}, actions: [" + strings.Join(entries, ", ") + "]}"
	}
	return list
}

// own creates objects, each owned by the one before.
func (w *world) own(owner string, dependents ...string) {
	for _, name := range dependents {
		of := w.get(owner)
		w.create(fmt.Sprintf("%s: {metadata: {ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]}}", name, of.Text("apiVersion"), of.Text("kind"), of.Name(), of.UID()))
		owner = name
	}
}

func withStore(t *testing.T, ruleList string, options ...func(*config)) *world {
	w := newWorld(t, ruleList, options...)
	w.create(store + ":")
	w.settle()
	w.changes = nil
	return w
}

func TestWhatTheCopyOfACustomObjectTakes(t *testing.T) {
	const claim, set = "PersistentVolumeClaim a/data", "StatefulSet a/set"
	unowned := strings.Replace(password, "owned: true, ", "", 1)
	for name, test := range map[string]struct {
		rules string
		owns  []string
		want  string
	}{
		"nothing":                      {stores(""), nil, ""},
		"a StatefulSet without claims": {stores(""), []string{set}, ""},
		"a claim":                      {stores(""), []string{claim}, "copy"},
		"a StatefulSet's claim":        {stores(""), []string{set, claim}, "copy, with " + set},
		"also unchecked":               {stores("cascade: unchecked"), []string{set, claim}, "copy, with " + set},
		"orphans":                      {stores("propagation: Orphan"), []string{set, claim}, ""},
		"no archive":                   {stores("archive: false"), []string{set, claim}, ""},
		"a password of no data":        {stores("", password), nil, ""},
		"a password and a database":    {stores("", password, database), nil, "copy, with Secret a/password"},
		"a password that stays":        {stores("", unowned), []string{claim}, "copy, naming Secret a/password"},
		"no Secrets":                   {stores("archive: {keepFor: 1d, secrets: false}", password), nil, "copy, naming Secret a/password"},
		"a password that a cleanup deletes": {
			stores("", "{addFinalizer: example.com/f}", unowned, database, "{cleanup: {steps: [delete: {target: all}]}}"), nil, "copy, with Secret a/password",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := withStore(t, test.rules)
			w.own(store, test.owns...)
			w.patch(store + ": {labels: {old: x}}")
			w.settle()
			w.resync()
			w.settle()
			if sent := w.sent("delete " + store); len(sent) != 1 || sent[0].archive != test.want {
				t.Errorf("sent %+v, want one delete with %q", sent, test.want)
			}
			if name == "nothing" && w.liveReads > 0 {
				t.Errorf("%d live reads", w.liveReads)
			}
		})
	}
}

func TestAClaimThatTheCacheLacksIsNotLostWithItsStatefulSet(t *testing.T) {
	w := withStore(t, stores(""))
	w.own(store, "StatefulSet a/set")
	w.lag("PersistentVolumeClaim")
	w.own("StatefulSet a/set", "PersistentVolumeClaim a/data")
	w.patch(store + ": {labels: {old: x}}")
	w.expectNothingFor(time.Minute)
	w.catchUp()
	w.advance(time.Minute)
	if sent := w.sent("delete"); len(sent) != 1 || sent[0].archive != "copy, with StatefulSet a/set" {
		t.Errorf("sent %+v", sent)
	}
}

func TestThePruneOfACustomObjectKeepsItsClaims(t *testing.T) {
	w := newWorld(t, `[{name: stores, resource: stores.example.com, actions: [wait: "true"]},
  {name: r, resource: configmaps, match: {labelSelector: parent}, actions: [
  apply: {prune: true, object: {apiVersion: example.com/v1, kind: Store, metadata: {name: x, namespace: a}}}]}]`)
	w.create("ConfigMap a/parent: {labels: {parent: a}}")
	w.expect("apply " + store)
	w.own(store, "StatefulSet a/set", "PersistentVolumeClaim a/data")
	w.patch("ConfigMap a/parent: {labels: {parent: null}}")
	w.expect("delete " + store)
	if got := w.sent("delete")[0].archive; got != "copy, with StatefulSet a/set" {
		t.Errorf("the prune asks for %q", got)
	}
}

func TestAMarkedChildHoldsItsParent(t *testing.T) {
	const nested = "\n- {name: nested, resource: configmaps, actions: [create: {owned: true, object: {apiVersion: v1, kind: ServiceAccount, metadata: {name: inner}}}]}"
	ruleList := stores("", settings, password, database) + nested
	for _, child := range []string{"ConfigMap a/settings", "Secret a/password", "ServiceAccount a/inner", "PersistentVolumeClaim a/data"} {
		for _, option := range []func(*config){withLedger, inNamespaces("a")} {
			w := withStore(t, ruleList, option)
			w.own("StatefulSet a/db", "PersistentVolumeClaim a/data")
			w.lag(strings.Fields(child)[0])
			w.patch("{" + child + ": " + keptForADay + ", " + store + ": {labels: {old: x}}}")
			w.expectNothingFor(time.Minute)
			w.catchUp()
			// Neither a rename nor a dry spell of the rule that has made the child lets it go.
			w.reload(strings.Replace(ruleList, "name: run,", "name: renamed, dryRun: true,", 1))
			w.advance(time.Minute)
			w.expectHeld(store, "it would take along "+child+", where kubetend.io/keep-until")
			w.advance(day)
			w.expectSentAt("delete "+store, day)
		}
	}
}

func TestAMarkedChildHoldsNoRemovalThatLeavesItOrIsUnchecked(t *testing.T) {
	for options, held := range map[string]bool{"": true, "propagation: Orphan": false, "cascade: unchecked": false} {
		w := withStore(t, stores(options, settings))
		w.patch("{ConfigMap a/settings: " + ignored + ", " + store + ": {labels: {old: x}}}")
		w.advance(time.Hour)
		if got := len(w.sent("delete")) == 0; got != held {
			t.Errorf("with %q, held is %t", options, got)
		}
		w.patch("ConfigMap a/settings: " + notIgnored)
		w.settle()
		if len(w.sent("delete")) != 1 {
			t.Errorf("with %q, sent %+v", options, w.sent("delete"))
		}
	}
}

func TestAMarkedChildHoldsABuiltInParent(t *testing.T) {
	for parent, resource := range map[string]string{"Pod a/x": "pods", "Namespace a": "namespaces"} {
		w := newWorld(t, strings.ReplaceAll(stores("", "{create: {owned: true, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: child, namespace: a}}}}"), "stores.example.com", resource))
		w.create(parent + ":")
		w.expect("create ConfigMap a/child")
		w.patch("{ConfigMap a/child: " + ignored + ", " + parent + ": {labels: {old: x}}}")
		w.expectNothingFor(time.Hour)
		w.expectHeld(parent, "it would take along ConfigMap a/child")
	}
}

func TestThePruneOfADeletedParentsDataKeepsItsPassword(t *testing.T) {
	pruned := strings.Replace(database, "owned: true", "prune: true", 1)
	for entry, want := range map[string]string{password: "copy, with Secret a/password", strings.Replace(password, "owned: true, ", "", 1): "copy"} {
		w := withStore(t, stores("", "{addFinalizer: example.com/f}", entry, pruned, "{cleanup: {}}"))
		w.delete(store)
		w.advance(time.Minute)
		if sent := w.sent("delete StatefulSet"); len(sent) != 1 || sent[0].archive != want {
			t.Errorf("sent %+v, want one delete with %q", sent, want)
		}
	}
}

func TestTheCopyOfAnOwnerHasThePasswordInItsNamespace(t *testing.T) {
	w := newWorld(t, `[{name: expire, resource: nodes, match: {labelSelector: old}, actions: [delete: {archive: 1d}]},
  {name: run, resource: nodes, actions: [
    apply: {owned: true, object: {apiVersion: v1, kind: Namespace, metadata: {name: own}}},
    create: {object: {apiVersion: v1, kind: Secret, metadata: {name: password, namespace: own}, stringData: {key: "${random(8)}"}}}]}]`)
	w.create("Node x:")
	w.expect("apply Namespace own", "create Secret own/password")
	w.patch("Node x: {labels: {old: x}}")
	w.settle()
	w.resync()
	w.settle()
	if sent := w.sent("delete"); len(sent) != 1 || sent[0].archive != "copy, with Namespace own, with Secret own/password" {
		t.Errorf("sent %+v", sent)
	}
}
