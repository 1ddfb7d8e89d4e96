package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

// slots is how many calls, and how many Jobs, a rule may have under way.
const slots = 64

func (w *world) slotsOfWidgets(metadata string) (refs []testenv.Ref) {
	w.Helper()
	for i := range slots {
		refs = append(refs, w.widget(fmt.Sprint("w-", i), metadata, ""))
	}
	return refs
}

func TestEditedJobsGiveTheirSlotsBack(t *testing.T) {
	w := newWorld(t)
	for _, widget := range w.slotsOfWidgets("finalizers: [" + ours + "]") {
		w.delete(widget)
	}
	last := w.widget("last", "finalizers: ["+ours+"]", "")
	w.rules(archiveWidgets)
	tend := w.run()
	running := func(image string) func() bool {
		return func() bool {
			jobs := w.jobs()
			return len(jobs) == slots && strings.Count(testenv.JSON(w, jobs), `"image":"`+image+`"`) == slots
		}
	}
	w.eventually("all slots are taken", running("archive"))
	w.delete(last)
	w.eventually("the last Job is queued", func() bool {
		return tend.Metric(w, "tend_calls", `state="queued"`) == 1
	})

	w.reload(tend, strings.Replace(archiveWidgets, "image: archive", "image: mended", 1))
	w.eventually("the old Jobs are replaced", running("mended"))
	w.completeJob(&w.jobs()[0])
	w.metric(tend, 0, "tend_calls", `state="queued"`)
	w.eventually("the queued Job runs", running("mended"))
}

func TestQueuedCallIsDecidedAgain(t *testing.T) {
	w := newWorld(t)
	api := w.endpoint()
	api.answerWith(hang)
	hung := w.slotsOfWidgets("labels: {call: x}")
	w.rules(`[{name: call, resource: widgets.e2e.test, match: {labelSelector: call}, actions: [http: {url: "` + api.url + `/${object.metadata.name}", timeout: 10m}]}]`)
	tend := w.run("--allow-host", api.host)
	w.called(api, "/w-", slots)
	stale := w.widget("stale", "labels: {call: x}", "")
	w.metric(tend, 1, "tend_calls", `state="queued"`)
	w.widget("needed", "labels: {call: x}", "")
	w.metric(tend, 2, "tend_calls", `state="queued"`)

	w.patch(stale, "metadata: {labels: {call: null}}")
	w.delete(hung[0])
	w.called(api, "/needed", 1)
	w.equal("stale calls", len(api.calls("/stale")), 0)
	tend.WaitLog(w, "call cancelled")
	w.equal("cancellations", len(tend.Logs("call cancelled")), 1)
}
