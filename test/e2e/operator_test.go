package e2e

import (
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

func TestAParentWithThreeReadyChildrenCostsFourRequests(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("a", "", "")
	w.rules(`
- name: app
  resource: widgets.e2e.test
  reportTo: Ready
  status: {address: "${children.service.spec.clusterIP}"}
  actions:
    - id: password
      create: {owned: true, object: {apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {password: "${random(32)}"}}}
    - id: settings
      apply: {owned: true, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {sum: "${sha256(children.password.data.password)}"}}}
    - id: service
      apply: {owned: true, object: {apiVersion: v1, kind: Service, metadata: {name: app}, spec: {ports: [{port: 80}]}}}
    - wait: ready([children.password, children.settings, children.service])`)
	all := []testenv.Ref{widget, w.ref("v1", "Secret", "app"), w.ref("v1", "ConfigMap", "app"), w.ref("v1", "Service", "app")}
	tend := w.run()
	w.condition(widget, "Ready", "True")
	w.field(widget, "status.address", testenv.Field(w.get(all[3]), "spec", "clusterIP"))
	w.field(widget, "status.observedGeneration", 1)
	w.settlesAt(4, all...)
	w.noProblems(tend)
	tend.Terminate(t).OK(t)
	w.run()
	w.settlesAt(4, all...)
}

func TestAGeneratedSecretOutlivesACrashBeforeItsAnswer(t *testing.T) {
	w := newWorld(t)
	proxy := w.proxy()
	widget, secret := w.widget("a", "", ""), w.ref("v1", "Secret", "app")
	w.rules(`
- name: app
  resource: widgets.e2e.test
  reportTo: Ready
  actions:
    - id: password
      create: {object: {apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {password: "${random(32)}"}}}
    - apply: {object: {apiVersion: v1, kind: Secret, metadata: {name: copy}, data: {password: "${children.password.data.password}"}}}`)
	// The first process hears of its Secret neither by the answer nor by the watch.
	heal := proxy.Inject(testenv.On("create", "secrets"), testenv.LoseReply())
	intervene := w.pause(proxy, testenv.On("create", "secrets"))
	tend := w.run()
	var release func()
	intervene(func() { release = proxy.HoldWatches("secrets") })
	w.eventually("the Secret is stored", func() bool { return cluster.Find(w, secret) != nil })
	tend.Kill()
	first := w.get(secret)
	heal()
	release()

	w.run()
	w.condition(widget, "Ready", "True")
	w.equal("the Secret's version", w.get(secret).GetResourceVersion(), first.GetResourceVersion())
	w.field(w.ref("v1", "Secret", "copy"), "data.password", testenv.Field(first, "data", "password"))
}

func TestReplaceRestsUnderAdmissionAndRemovesNothingInVain(t *testing.T) {
	w := newWorld(t)
	w.mirrorImages()
	widget := w.widget("a", "", "side: blue, replicas: 1")
	w.rules(`
- name: app
  resource: widgets.e2e.test
  reportTo: Ready
  actions:
    - apply:
        replace: true
        object:
          apiVersion: apps/v1
          kind: Deployment
          metadata: {name: app}
          spec:
            replicas: ${object.spec.replicas}
            selector: {matchLabels: {side: "${object.spec.side}"}}
            template: {metadata: {labels: {side: "${object.spec.side}"}}, spec: {containers: [{name: app, image: app}]}}`)
	deployment := w.ref("apps/v1", "Deployment", "app")
	tend := w.run()
	w.condition(widget, "Ready", "True")
	first := w.get(deployment).GetUID()

	w.patch(widget, "spec: {side: green, replicas: -1}")
	w.problem(tend, "a dry run of the new one fails", "spec.replicas")
	w.equal("the UID", w.get(deployment).GetUID(), first)

	w.patch(widget, "spec: {replicas: 1}")
	w.condition(widget, "Ready", "True")
	w.field(deployment, "spec.selector.matchLabels.side", "green")
	w.field(deployment, "spec.template.spec.nodeSelector.pool", "injected")
	writes := len(w.writes(deployment))
	tend.Terminate(t).OK(t)
	w.run()
	w.settlesAt(writes, deployment)
}
