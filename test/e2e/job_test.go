package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/testenv"
)

const archiveWidgets = `
- name: a-rule-with-the-longest-name-that-is-allowed-to-be
  resource: widgets.e2e.test
  actions:
    - addFinalizer: ` + ours + `
    - cleanup:
        steps:
          - job:
              spec:
                template:
                  spec:
                    restartPolicy: Never
                    containers:
                      - name: archive
                        image: archive
                        args: ["${object.metadata.name}"]`

func (w *world) jobs() []object {
	w.Helper()
	list, err := cluster.Resource(w, testenv.Ref{APIVersion: "batch/v1", Kind: "Job", Namespace: stateNamespace}).
		List(w.Context(), metav1.ListOptions{LabelSelector: "kubetend.io/instance=" + w.ns})
	testenv.Must(w, err)
	return list.Items
}

// runningJob waits until the instance has exactly one Job, an unfinished one.
func (w *world) runningJob() (job *object) {
	w.Helper()
	w.eventually("one Job runs", func() bool {
		jobs := w.jobs()
		if len(jobs) != 1 {
			return false
		}
		job = &jobs[0]
		return testenv.Field(job, "status", "conditions") == nil
	})
	return job
}

// No Job controller runs here, so the tests write what it would.
func (w *world) completeJob(job *object) {
	w.Helper()
	w.patch(testenv.RefOf(job), "status: {startTime: "+at(0)+", completionTime: "+at(0)+
		", conditions: [{type: SuccessCriteriaMet, status: 'True'}, {type: Complete, status: 'True'}]}", "status")
}

func (w *world) failJob(job *object) {
	w.Helper()
	w.patch(testenv.RefOf(job), "status: {startTime: "+at(0)+
		", conditions: [{type: FailureTarget, status: 'True'}, {type: Failed, status: 'True', reason: BackoffLimitExceeded}]}", "status")
}

func TestJobCleanupCompletesWhileTheNamespaceIsDeleted(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("an-object-whose-name-alone-is-longer-than-any-name-that-a-job-may-have", "", "")
	sibling := w.configMap("sibling", "")
	w.rules(archiveWidgets)
	tend := w.run()
	w.finalizers(widget, ours)

	namespace := testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: w.ns}
	w.delete(namespace)
	job := w.runningJob()
	w.equal("owners", job.GetOwnerReferences(), nil)
	containers, _ := testenv.Field(job, "spec", "template", "spec", "containers").([]any)
	w.equal("arguments", containers[0].(map[string]any)["args"], []string{widget.Name})
	w.gone(sibling)

	tend.Kill()
	w.run()
	w.held(widget, ours)
	w.equal("the Job after a restart", w.runningJob().GetUID(), job.GetUID())

	w.completeJob(job)
	w.gone(widget, testenv.RefOf(job), namespace)
}

func TestFailedJobKeepsTheFinalizerAndIsRunAgain(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("db", "", "")
	w.rules(archiveWidgets)
	tend := w.run()
	w.finalizers(widget, ours)
	w.delete(widget)

	failed := w.runningJob()
	w.failJob(failed)
	w.problem(tend, widget.String(), "BackoffLimitExceeded")
	w.warned(widget)
	second := w.runningJob()
	w.held(widget, ours)

	w.completeJob(second)
	w.gone(widget)
	w.eventually("no Job is left", func() bool { return len(w.jobs()) == 0 })
}

func TestCreateInATerminatingNamespaceIsAReportedFailure(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("db", "", "")
	w.rules(`
- name: teardown
  resource: widgets.e2e.test
  actions:
    - addFinalizer: ` + ours + `
    - cleanup:
        steps:
          - create: {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: receipt, namespace: $NS}}}`)
	tend := w.run()
	w.finalizers(widget, ours)
	w.delete(testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: w.ns})
	w.problem(tend, widget.String(), "being terminated")
	w.held(widget, ours)

	w.patch(widget, "metadata: {annotations: {kubetend.io/ignore: 'true'}}")
	w.gone(widget)
}

func TestAJobWhosePodCannotStartIsNamedAndStillCancelled(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("db", "", "")
	w.rules(archiveWidgets)
	tend := w.run()
	w.finalizers(widget, ours)
	w.delete(widget)

	job := w.runningJob()
	pod := cluster.Apply(t, stateNamespace, "{apiVersion: v1, kind: Pod, metadata: {name: "+job.GetName()+
		", labels: {batch.kubernetes.io/controller-uid: '"+string(job.GetUID())+"'}}, spec: {containers: [{name: archive, image: archive}]}}")[0]
	w.patch(pod, "status: {containerStatuses: [{name: archive, state: {waiting: {reason: ErrImagePull, message: no such image}}}]}", "status")
	w.problem(tend, widget.String(), job.GetName()+" is stalled: the image of container archive cannot be pulled: no such image")
	w.warned(widget)
	w.equal("the Job", w.runningJob().GetUID(), job.GetUID())

	w.patch(widget, "metadata: {annotations: {kubetend.io/ignore: 'true'}}")
	w.gone(widget, testenv.RefOf(job))
}

func TestAJobThatBecomesUnwantedWhileTendIsDownIsCancelled(t *testing.T) {
	w := newWorld(t)
	gone, done, waiting := w.widget("gone", "", ""), w.widget("done", "", ""), w.widget("waiting", "", "")
	w.rules(`
- name: prepare
  resource: widgets.e2e.test
  when: "!has(object.spec.done)"
  actions:
    - wait: "!has(object.spec.hold)"
    - job: {spec: {template: {spec: {containers: [{name: a, image: a}]}}}}`)
	tend := w.run()
	w.eventually("three Jobs run", func() bool { return len(w.jobs()) == 3 })
	tend.Kill()
	w.delete(gone)
	w.patch(done, "spec: {done: true}")
	w.patch(waiting, "spec: {hold: true}")

	tend = w.run()
	w.eventually("two Jobs are cancelled", func() bool { return len(w.jobs()) == 1 && len(tend.Logs("call cancelled")) == 2 })
	w.equal("the object of the Job that goes on", w.runningJob().GetAnnotations()["kubetend.io/object"], waiting.String())
}
