package e2e

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

func jsonBody(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, body) // tend may hang up first.
	}
}

func registration(api *endpoint) string {
	return `
- name: tenants
  resource: widgets.e2e.test
  actions:
    - addFinalizer: ` + ours + `
    - http: {url: "` + api.url + `/new", timeout: 1s, save: {id: response.body.id}}
    - patch: {merge: {spec: {id: "${saved.id}"}}}
    - cleanup: {steps: [http: {method: DELETE, url: "` + api.url + `/tenants/${saved.id}"}]}`
}

func TestHugeSlowOrMalformedAnswerIsAFailedAttempt(t *testing.T) {
	for problem, answer := range map[string]http.HandlerFunc{
		"larger than 1 MiB": jsonBody(`{"id": "a", "more": "` + strings.Repeat("x", 2<<20) + `"}`),
		"malformed":         jsonBody(`{"id": "a"`),
		"timeout": func(w http.ResponseWriter, r *http.Request) {
			jsonBody(`{"id": "a"}`)(w, r)
			w.(http.Flusher).Flush()
			hang(w, r)
		},
	} {
		t.Run(problem, func(t *testing.T) {
			w := newWorld(t)
			api, widget := w.endpoint(), w.widget("db", "", "")
			api.answerWith(answer)
			w.rules(registration(api))
			w.problem(w.run("--allow-host", api.host), widget.String(), problem)

			api.answerWith(jsonBody(`{"id": "../${1+1}?a"}`))
			w.field(widget, "spec.id", "../${1+1}?a")
			w.delete(widget)
			w.equal("the cleanup's path", w.called(api, "/tenants", 1)[0].uri, "/tenants/..%2F%24%7B1%2B1%7D%3Fa")
		})
	}
}

func TestSavedValueOfAnotherWriterIsNotBelieved(t *testing.T) {
	w := newWorld(t)
	api, widget := w.endpoint(), w.widget("db", "", "")
	api.answerWith(jsonBody(`{"id": "mine"}`))
	w.rules(registration(api))
	tend := w.run("--allow-host", api.host)
	w.field(widget, "spec.id", "mine")
	tend.Kill()

	for key, record := range w.get(widget).GetAnnotations() {
		w.patch(widget, fmt.Sprintf("metadata: {annotations: {%q: %q}}", key, strings.ReplaceAll(record, "mine", "theirs")))
	}
	w.delete(widget)
	w.problem(w.run("--allow-host", api.host), widget.String(), "no such key: id")
	w.held(widget, ours)
	w.equal("calls", api.uris(), []string{"/new"})
}

func TestAnswerThatMayEchoASecretIsNotShown(t *testing.T) {
	w := newWorld(t)
	api, widget := w.endpoint(), w.widget("db", "", "")
	api.answerWith(jsonBody(`{"echo": "c2VzYW1l"}`))
	token := testenv.TempFile(t, "token", "sesame")
	call := `resource: widgets.e2e.test, actions: [http: {url: "` + api.url + `", headers: {Authorization: "${secret('token')}"}, expect: `
	w.rules(`[{name: a, ` + call + `"!has(response.body.echo)"}]}, {name: b, ` + call + `"timestamp(response.body.echo) > now"}]}]`)
	tend := w.run("--allow-host", api.host, "--secrets-dir", filepath.Dir(token))
	w.problem(tend, widget.String(), "expect is false")
	w.problem(tend, widget.String(), "withheld")
	w.equal("lines with the echo", len(tend.Problems("c2VzYW1l")), 0)
}

func TestPollsWriteNothingAtRest(t *testing.T) {
	const objects = 80 // More than a rule has slots.
	w := newWorld(t)
	api := w.endpoint()
	api.answerWith(jsonBody(`{"state": "open"}`))
	for i := range objects {
		w.widget(fmt.Sprint("pr-", i), "", "")
	}
	w.rules(`
- name: previews
  resource: widgets.e2e.test
  limit: {haltAbove: 5, within: 1h}
  actions:
    - http: {method: GET, url: "` + api.url + `/${object.metadata.name}", every: 10s, save: {state: response.body.state}}
    - {when: "saved.state == 'closed'", delete: {}}
    - deleteExpired: {after: 7d}`)
	tend := w.run("--allow-host", api.host)
	w.called(api, "/", 2*objects)
	time.Sleep(quiet)
	widgetWrites := 0
	for _, request := range cluster.Writes(w, w.user) {
		if request.ObjectRef.Resource == "widgets" {
			widgetWrites++
		}
	}
	w.equal("writes", widgetWrites, objects)
	w.equal("logged calls", len(tend.Logs("change")), objects)
	w.noProblems(tend)
}

func TestNoticeHoldsAnOverdueDeleteAcrossARestart(t *testing.T) {
	const period = 4 * time.Second
	w := newWorld(t)
	api, widget := w.endpoint(), w.widget("old", "", "")
	api.answerWith(jsonBody(`{"ok": false}`))
	w.rules(`
- name: previews
  resource: widgets.e2e.test
  actions:
    - deleteExpired:
        at: timestamp('2020-01-01T00:00:00Z')
        notice: {period: 4s, steps: [http: {url: "` + api.url + `", body: "${deletesAt}", expect: response.body.ok}]}`)
	tend := w.run("--allow-host", api.host)
	w.problem(tend, widget.String(), "expect is false")
	w.spared(widget)

	delivered := time.Now()
	api.answerWith(jsonBody(`{"ok": true}`))
	cluster.WaitFor(w, widget, "shows its time", func(obj *object) bool { return obj.GetAnnotations()["kubetend.io/deletes-at"] != "" })
	calls := len(api.calls(""))
	tend.Kill()
	w.run("--allow-host", api.host)
	w.gone(widget)
	if at := w.answered(widget, "delete", http.StatusOK).Received; at.Before(delivered.Add(period)) {
		t.Errorf("deleted %s after the notice", at.Sub(delivered))
	}
	w.equal("calls", len(api.calls("")), calls)
}
