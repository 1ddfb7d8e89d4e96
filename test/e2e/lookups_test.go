package e2e

import (
	"net/http"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

const deleteUnused = `
- name: unused
  resource: configmaps
  related:
    users: {resource: pods, uses: true}
  when: size(related.users) == 0
  actions:
    - delete: {}`

func (w *world) podUsing(configMap string) testenv.Ref {
	w.Helper()
	return w.create("v1", "Pod", "uses-"+configMap, "", "spec: {containers: [{name: app, image: app, envFrom: [{configMapRef: {name: "+configMap+"}}]}]}")
}

func TestUserThatHasNotReachedTheCachePreventsTheDelete(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	w.rules(deleteUnused)
	tend := w.run()

	release := proxy.HoldWatches("pods")
	pod := w.podUsing("used")
	used, unused := w.configMap("used", ""), w.configMap("unused", "")
	w.gone(unused)
	w.spared(used)
	w.none(w.writes(used))
	w.problem(tend, used.String(), "does not confirm")

	release()
	w.delete(pod)
	w.gone(used)
}

func TestEntryThatOnlyTheCacheSkipsPreventsTheDelete(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	w.rules(`
- name: once-users-finish
  resource: configmaps
  related:
    users: {resource: pods, uses: true}
  actions:
    - wait: related.users.all(pod, pod.status.phase == 'Succeeded')
      when: size(related.users) > 0
    - delete: {}`)
	w.run()
	w.gone(w.configMap("before", ""))

	release := proxy.HoldWatches("pods")
	pod := w.podUsing("mounted")
	used := w.configMap("mounted", "")
	w.spared(used)

	release()
	w.patch(pod, "status: {phase: Succeeded}", "status")
	w.gone(used)
}

// The watch never shows this user, so no event will say that it has gone.
func TestDeleteGoesAheadOnceAnUnseenUserHasGone(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	w.rules(deleteUnused)
	w.run()
	proxy.HoldWatches("pods")
	pod := w.podUsing("used")
	used := w.configMap("used", "")
	w.spared(used)
	w.delete(pod)
	w.gone(used)
}

func TestNamespaceThatChangedUnseenPreventsTheDelete(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	namespace := w.create("v1", "Namespace", "$NS", "labels: {disposable: 'yes'}", "")
	w.rules(`
- name: disposable
  resource: configmaps
  match: {namespaceSelector: disposable=yes}
  actions:
    - delete: {}`)
	w.run()
	w.gone(w.configMap("before", ""))

	proxy.HoldWatches("namespaces")
	w.patch(namespace, "metadata: {labels: {disposable: null}}")
	w.spared(w.configMap("after", ""))
}

func TestCleanupSeesObjectsThatHaveNotReachedTheCache(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	widget := w.widget("db", "", "")
	w.rules(`
- name: teardown
  resource: widgets.e2e.test
  related:
    parts: {resource: secrets, labelSelector: of=db}
  actions:
    - addFinalizer: ` + ours + `
    - cleanup:
        steps:
          - delete: {target: parts}
          - wait: size(related.parts) == 0`)
	w.run()
	w.finalizers(widget, ours)

	proxy.HoldWatches("secrets")
	part := w.create("v1", "Secret", "late", "labels: {of: db}", "")
	w.delete(widget)
	w.gone(widget)
	if cluster.Find(t, part) != nil {
		t.Error("the finalizer went before the part")
	}
}

func TestForbiddenLookUpDeletesNothing(t *testing.T) {
	w := newWorld(t)
	w.user = cluster.User(t, w.ns+"-limited", testenv.Allow("*", "", "configmaps,events"))
	configMap := w.configMap("a", "")
	w.rules(deleteUnused)
	tend := w.run()
	w.problem(tend, "pods", "forbidden")
	w.spared(configMap)
	result := w.user.Tend(t, w.args("plan")...)
	result.Stderr += result.Stdout
	w.refused(result, "pods", "forbidden")

	cluster.Grant(t, w.user, w.ns, testenv.Allow("get,list,watch", "", "pods,namespaces"))
	w.gone(configMap)
}

func TestUnsyncedLookUpDeletesNothing(t *testing.T) {
	w := newWorld(t)
	repair := w.proxy().Inject(testenv.On("list,watch", "pods"), testenv.Answer(http.StatusInternalServerError))
	configMap := w.configMap("a", "")
	w.rules(deleteUnused + expireWidgets)
	tend := w.run()
	w.problem(tend, "pods")
	w.gone(w.widget("other-rules-go-on", "", "expires: "+at(0)))
	w.spared(configMap)
	repair()
	w.gone(configMap)
}

func TestFailedConfirmationDeletesNothing(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	w.rules(deleteUnused)
	tend := w.run()
	repair := proxy.Inject(testenv.On("list,get", "pods"), testenv.Answer(http.StatusInternalServerError))
	configMap := w.configMap("a", "")
	w.problem(tend, configMap.String())
	w.spared(configMap)
	repair()
	w.gone(configMap)
}

func TestUnanswerableLookUpsDeleteNothing(t *testing.T) {
	w := newWorld(t)
	rule := func(name, lookUp string) string {
		return "\n- {name: " + name + ", resource: widgets.e2e.test, match: {names: [" + name + "]}, related: {users: " + lookUp +
			"}, when: size(related.users) == 0, actions: [{delete: {}}]}"
	}
	absent, beyond, blank := w.widget("absent", "", ""), w.widget("beyond", "", ""), w.widget("blank", "", "user: ''")
	w.rules(rule("absent", "{resource: gadgets.$NS.test}") +
		rule("beyond", "{resource: pods, namespace: kube-public}") +
		rule("blank", "{resource: pods, name: '${object.spec.user}'}"))
	tend := w.run()
	w.problem(tend, `"rule":"absent"`, "not installed")
	w.problem(tend, `"rule":"beyond"`, "kube-public")
	w.problem(tend, `"rule":"blank"`, "empty")
	if twice := tend.Problems("related.users: related.users"); len(twice) > 0 {
		t.Errorf("the look-up is named twice: %s", twice[0].Error)
	}
	w.spared(absent, beyond, blank)

	cluster.InstallCRD(t, testenv.CRD{Group: w.ns + ".test", Kind: "Gadget"})
	w.gone(absent)
}

func TestRelatedChangesWakeTheirSubject(t *testing.T) {
	w := newWorld(t)
	a, b := w.widget("a", "", ""), w.widget("b", "", "")
	w.rules(`
- name: count
  resource: widgets.e2e.test
  related:
    labelled:
      resource: [configmaps, secrets]
      labelSelector:
        of: ${object.metadata.name}
      where: "!has(item.immutable)"
    owned: {resource: configmaps, owned: true}
  actions:
    - patch:
        subresource: status
        merge:
          status:
            labelled: ${related.labelled.map(o, o.metadata.name)}
            owned: ${size(related.owned)}`)
	w.run()
	w.field(a, "status.labelled", []string{})

	moved := w.configMap("yy", "labels: {of: a}")
	secret := w.create("v1", "Secret", "x", "labels: {of: a}", "")
	w.field(a, "status.labelled", []string{"x", "yy"})
	w.patch(moved, "metadata: {labels: {of: b}, "+w.ownedBy(a)+"}")
	w.field(a, "status", map[string]any{"labelled": []string{"x"}, "owned": 1})
	w.field(b, "status", map[string]any{"labelled": []string{"yy"}, "owned": 0})
	w.patch(secret, "immutable: true")
	w.delete(moved)
	w.field(a, "status", map[string]any{"labelled": []string{}, "owned": 0})
}
