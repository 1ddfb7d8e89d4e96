package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

// manyPods creates enough of them for live reads to go by versions.
func (w *world) manyPods() {
	w.Helper()
	var manifests []string
	for i := range 70 {
		manifests = append(manifests, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: idle-%d}, spec: %s}", i, podSpec))
	}
	w.apply(strings.Join(manifests, "\n---\n"))
}

// countLists counts the lists of Pods from now on that pass a test.
func countLists(proxy *testenv.Proxy, counted func(*http.Request) bool) *atomic.Int32 {
	var count atomic.Int32
	proxy.Inject(testenv.On("list", "pods"), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if counted(r) {
			count.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	return &count
}

func isWholeList(r *http.Request) bool {
	return !strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadataList") && !r.URL.Query().Has("fieldSelector")
}

const deleteUnnamed = `
- name: unnamed
  resource: configmaps
  related:
    users: {resource: pods, where: "item.spec.containers.exists(c, c.image == object.metadata.name)"}
  when: size(related.users) == 0
  actions:
    - delete: {}`

func (w *world) setImage(pod, image string) {
	w.Helper()
	w.patch(testenv.Ref{APIVersion: "v1", Kind: "Pod", Namespace: w.ns, Name: pod}, "spec: {containers: [{name: app, image: "+image+"}]}")
}

func TestConfirmationFetchesOnlyWhatTheCacheLacks(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	w.manyPods()
	w.rules(deleteUnnamed)
	w.run()
	w.gone(w.configMap("first", ""))
	whole := countLists(proxy, isWholeList)

	proxy.HoldWatches("pods")
	w.setImage("idle-1", "edited")
	pod := w.create("v1", "Pod", "new", "", "spec: {containers: [{name: app, image: created}]}")
	edited, created := w.configMap("edited", ""), w.configMap("created", "")
	w.gone(w.configMap("unused", ""))
	w.spared(edited)
	w.spared(created)

	w.delete(pod)
	w.gone(created)
	if n := whole.Load(); n > 0 {
		t.Errorf("%d lists asked for whole Pods", n)
	}
}

func TestConfirmationListsWholeObjectsWhereVersionsCannotBeHad(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	w.manyPods()
	w.rules(deleteUnnamed)
	w.run()
	w.gone(w.configMap("first", ""))

	proxy.HoldWatches("pods")
	proxy.Inject(testenv.On("list", "pods"), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("resourceVersionMatch") {
			testenv.Answer(http.StatusGone)(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	w.setImage("idle-1", "edited")
	edited := w.configMap("edited", "")
	w.gone(w.configMap("unused", ""))
	w.spared(edited)
}

func TestLiveReadSendsItsSelector(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	w.rules(`
- name: unselected
  resource: configmaps
  related:
    pods: {resource: pods, labelSelector: {app: "${object.metadata.name}"}}
  when: size(related.pods) == 0
  actions:
    - delete: {}`)
	w.run()
	w.gone(w.configMap("first", ""))
	unselective := countLists(proxy, func(r *http.Request) bool { return !r.URL.Query().Has("labelSelector") })

	proxy.HoldWatches("pods")
	w.create("v1", "Pod", "web", "labels: {app: web}", "spec: "+podSpec)
	web := w.configMap("web", "")
	w.gone(w.configMap("db", ""))
	w.spared(web)
	if n := unselective.Load(); n > 0 {
		t.Errorf("%d lists had no selector", n)
	}
}

func TestLookUpOfEveryTypeIsConfirmed(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	w.rules(`
- name: alone
  resource: configmaps
  related:
    others: {resource: "*", where: "item.metadata.?labels[?'of'].orValue('') == object.metadata.name"}
  when: size(related.others) == 0
  actions:
    - delete: {}`)
	w.run()
	w.gone(w.configMap("first", ""))

	release := proxy.HoldWatches("widgets")
	widget := w.widget("part", "labels: {of: whole}", "")
	whole := w.configMap("whole", "")
	w.gone(w.configMap("alone", ""))
	w.spared(whole)
	release()
	w.delete(widget)
	w.gone(whole)
}
