package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

// notify calls out for the widgets whose name starts with the rule's, and then marks them.
func notify(name, call string) string {
	return `
- name: ` + name + `
  resource: widgets.e2e.test
  match: {names: ['` + name + `*']}
  when: "!has(object.spec.off)"
  actions:
    - http: ` + call + `
    - patch: {merge: {spec: {notified: true}}}`
}

func TestHTTPRetriesWithAStableKey(t *testing.T) {
	w := newWorld(t)
	api := w.endpoint()
	api.answerWith(status(http.StatusServiceUnavailable))
	widget := w.widget("hook", "", "size: 3")
	w.rules(notify("hook", `{url: "`+api.url+`/${object.metadata.name}", body: {size: "${object.spec.size}"}, timeout: 2s, okStatus: [404]}`))
	tend := w.run("--allow-host", api.host)
	w.problem(tend, widget.String(), "503")

	api.answerWith(hang)
	w.called(api, "/", len(api.calls(""))+2) // only a timeout leads to the second
	w.field(widget, "spec.notified", nil)
	api.answerWith(status(http.StatusNotFound))
	w.field(widget, "spec.notified", true)

	calls := api.calls("")
	for _, c := range calls {
		w.equal("call", []string{c.method, c.uri, strings.TrimSpace(c.body), c.header.Get("Content-Type"), c.key()},
			[]string{"POST", "/hook", `{"size":3}`, "application/json", calls[0].key()})
	}

	tend.Kill()
	w.run("--allow-host", api.host)
	w.consistently("a restart repeats no call", func() bool { return len(api.calls("")) == len(calls) })

	w.patch(widget, "spec: {'off': true}")
	w.field(widget, "metadata.annotations", nil)
	w.patch(widget, "spec: {'off': null}")
	again := w.called(api, "/hook", len(calls)+1)[len(calls)]
	w.widget("hook-2", "", "size: 3")
	other := w.called(api, "/hook-2", 1)[0]
	if keys := map[string]bool{"": true, calls[0].key(): true, again.key(): true, other.key(): true}; len(keys) != 4 {
		t.Errorf("each occasion and object needs a key of its own: %v", keys)
	}
}

func TestHTTPRefusesOtherHostsAndRedirects(t *testing.T) {
	w := newWorld(t)
	allowed, other := w.endpoint(), w.endpoint()
	allowed.answerWith(func(reply http.ResponseWriter, r *http.Request) {
		http.Redirect(reply, r, r.URL.Query().Get("to"), http.StatusTemporaryRedirect)
	})
	refs := []testenv.Ref{w.widget("host", "", ""), w.widget("away", "", ""), w.widget("within", "", ""), w.widget("computed", "", "url: '"+other.url+"'")}
	w.rules(notify("host", "{url: '"+other.url+"'}") +
		notify("computed", "{url: '${object.spec.url}'}") +
		notify("away", "{url: '"+allowed.url+"/?to="+other.url+"'}") +
		notify("within", "{url: '"+allowed.url+"/?to=/followed'}"))
	tend := w.run("--allow-host", allowed.host)

	w.problem(tend, `"rule":"host"`, "--allow-host")
	w.problem(tend, `"rule":"computed"`, "--allow-host")
	w.problem(tend, `"rule":"away"`, "307")
	w.problem(tend, `"rule":"within"`, "307")
	w.equal("calls to the other host", other.uris(), []string{})
	w.equal("redirects followed", len(allowed.calls("/followed")), 0)
	for _, ref := range refs {
		w.field(ref, "spec.notified", nil)
	}
}

func TestHTTPCapsTheResponse(t *testing.T) {
	w := newWorld(t)
	api := w.endpoint()
	api.answerWith(func(reply http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/bad" {
			reply.WriteHeader(http.StatusInternalServerError)
		}
		for chunk := []byte(strings.Repeat("x", 1<<16)); ; { // ends only when tend hangs up
			if _, err := reply.Write(chunk); err != nil {
				return
			}
		}
	})
	good, bad := w.widget("good", "", ""), w.widget("bad", "", "")
	w.rules(notify("good", "{url: '"+api.url+"/good', timeout: 5m}") + notify("bad", "{url: '"+api.url+"/bad', timeout: 5m}"))
	tend := w.run("--allow-host", api.host)
	w.field(good, "spec.notified", true)
	w.problem(tend, bad.String(), "500")
	if size := len(tend.Problems()[0].Raw); size > 8<<10 {
		t.Errorf("the report has %d bytes", size)
	}
}

func TestSubstitutedTextStaysText(t *testing.T) {
	w := newWorld(t)
	api := w.endpoint()
	const line = `../a?b=c&d#e@f ${1 + 1} ", "admin": true`
	const lines = "one\nX-Injected: yes\r\n\x1b[31m"
	note := func(text string) string { return "annotations: {note: " + testenv.JSON(t, text) + "}" }
	plain, body, header := w.widget("plain", note(line), ""), w.widget("body", note(lines), ""), w.widget("header", note(lines), "")
	dots := w.widget("dots", note(".."), "")
	w.rules(`
- name: pass-on
  resource: widgets.e2e.test
  variables:
    note: object.metadata.annotations.note
  actions:
    - patch:
        merge:
          spec:
            copy: <${variables.note}>
    - event:
        type: Normal
        reason: Noted
        message: ${variables.note}
    - http:
        url: ` + api.url + `/${object.metadata.name}/${variables.note}/end?note=${variables.note}
        headers:
          X-Note: "${object.metadata.name == 'body' ? 'none' : variables.note}"
        body:
          note: ${variables.note}`)
	for _, args := range [][]string{w.args("plan", "--diff"), append(w.args("explain"), "widgets.e2e.test/body")} {
		result := w.user.Tend(t, args...)
		if shown := result.Stdout + result.Stderr; !strings.Contains(shown, "pass-on") || strings.ContainsAny(shown, "\x1b\r") || strings.Contains(shown, "\nX-Injected") {
			t.Errorf("tend %s shows %q", args[0], shown)
		}
	}

	tend := w.run("--allow-host", api.host)
	for ref, text := range map[testenv.Ref]string{plain: line, body: lines} {
		w.field(ref, "spec", map[string]string{"copy": "<" + text + ">"})
		c := w.called(api, "/"+ref.Name, 1)[0]
		uri, err := url.ParseRequestURI(c.uri)
		testenv.Must(t, err)
		w.equal("path", uri.Path, "/"+ref.Name+"/"+text+"/end")
		w.equal("path segments", strings.Count(uri.EscapedPath(), "/"), 3)
		w.equal("query", uri.Query(), url.Values{"note": {text}})
		var sent map[string]string
		testenv.Must(t, json.Unmarshal([]byte(c.body), &sent))
		w.equal("body", sent, map[string]string{"note": text})
	}
	w.equal("header", api.calls("/plain")[0].header.Get("X-Note"), line)

	escaped := w.called(api, "/"+header.Name, 1)[0].header
	w.equal("header with line breaks", escaped.Values("X-Note"), []string{"one%0AX-Injected: yes%0D%0A%1B[31m"})
	w.equal("injected header", escaped.Get("X-Injected"), "")

	// No escape keeps a server from resolving "..".
	w.problem(tend, dots.String())
	w.equal("calls", len(api.calls("")), 3)
}

func TestSecretAppearsInNoOutput(t *testing.T) {
	w := newWorld(t)
	api, other := w.endpoint(), w.endpoint()
	api.answerWith(func(reply http.ResponseWriter, r *http.Request) {
		http.Error(reply, r.RequestURI+" "+r.Header.Get("Authorization"), http.StatusForbidden)
	})
	const core = "Zq81xk"
	secrets := filepath.Dir(testenv.TempFile(t, "token", core+"/+ "+core+"\n"))
	closed := testenv.FreeAddress(t)
	var list string
	var refs []testenv.Ref
	for name, base := range map[string]string{"echoed": api.url, "unreachable": "http://" + closed, "refused": other.url} {
		list += fmt.Sprintf(`
- name: %[1]s
  resource: widgets.e2e.test
  match: {names: [%[1]s]}
  actions:
    - addFinalizer: e2e.test/%[1]s
    - cleanup:
        steps:
          - http:
              url: %[2]s/${secret('token')}?token=${secret('token')}
              headers:
                Authorization: Bearer ${secret('token')}`, name, base)
		refs = append(refs, w.widget(name, "finalizers: [e2e.test/"+name+"]", ""))
	}
	w.rules(list)
	tend := w.run("--secrets-dir", secrets, "--allow-host", api.host, "--allow-host", closed)
	for _, ref := range refs {
		w.delete(ref)
		w.problem(tend, ref.String())
		w.warned(ref)
	}
	w.equal("Authorization", api.calls("")[0].header.Get("Authorization"), "Bearer "+core+"/+ "+core)
	cluster.WaitFor(t, testenv.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: stateNamespace, Name: w.ns + "-state"}, "shows the error",
		func(obj *object) bool { return strings.Contains(testenv.JSON(t, obj), "403") })

	for where, text := range map[string]string{
		"the log":                    tend.Stderr(),
		"the plan":                   w.user.Tend(t, w.args("plan", "--diff")...).OK(t),
		"requests to the API server": fmt.Sprint(cluster.Writes(t, w.user)),
	} {
		if strings.Contains(text, core) {
			t.Errorf("the secret is in %s:\n%s", where, text)
		}
	}
}

func TestHangingEndpointDelaysNoOtherRule(t *testing.T) {
	w := newWorld(t)
	slow, fast := w.endpoint(), w.endpoint()
	slow.answerWith(hang)
	for i := range 100 {
		w.widget(fmt.Sprint("slow-", i), "", "")
	}
	// The calls outlast the test's patience, so anything queued behind them fails it.
	w.rules(notify("slow", "{url: '"+slow.url+"', timeout: 5m}") + notify("fast", "{url: '"+fast.url+"'}") + expireWidgets)
	w.run("--allow-host", slow.host, "--allow-host", fast.host, "--workers", "2")
	w.called(slow, "/", 2)

	w.gone(w.widget("expired", "", "expires: "+at(0)))
	w.field(w.widget("fast", "", ""), "spec.notified", true)
	w.gone(w.widget("slow-0", "", "expires: "+at(0)))
}
