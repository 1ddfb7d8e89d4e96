package e2e

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

// marker is valid as a name, a label and a host, so that it gets past the checks on those.
const marker = "zq7xkw9vjm4pfh2bt6yd"

// tracesOfMarker are the pieces of the marker in lower case: plain, reversed, in hex, and in base64 once and twice.
func tracesOfMarker() (traces []string) {
	backwards := []byte(marker)
	slices.Reverse(backwards)
	forms := []string{marker, string(backwards)}
	for range 2 {
		for _, form := range forms {
			for shift := range 3 {
				forms = append(forms, base64.RawStdEncoding.EncodeToString([]byte(form[shift:])))
			}
		}
	}
	for _, form := range forms {
		for i := range len(form) - 8 {
			traces = append(traces, strings.ToLower(form[i:i+8]))
		}
	}
	return append(traces, hex.EncodeToString([]byte(marker[6:12])))
}

// In these, @ stands for an expression that gives text with the marker in it.
var (
	secretSources = []string{
		`string(base64.decode(SECRET.data.plain))`, `SECRET.data.plain`, `SECRET['da' + 'ta'].plain`, `toJson(SECRET.data)`,
		`fromJson(base64.decode(SECRET.data.json)).map(key, key)[0]`, `SECRET.data.transformList(key, value, value)[1]`,
		`SECRET.metadata.annotations['kubectl.kubernetes.io/last-applied-configuration']`, `toJson(SECRET.metadata.annotations)`,
	}
	secretSteps = []string{
		`(@).upperAscii()`, `(@).substring(2)`, `base64.encode(bytes(@))`, `'%x'.format([@])`, `('a' + @ + 'b')`, `[@][0]`, `{'k': @}.k`,
		`(@).split('').reverse().join('')`, `cel.bind(x, @, x + x)`, `optional.of(@).optMap(v, v).orValue('')`, `fromJson(toJson([@]))[0]`,
		`{@: 1}.map(key, key)[0]`, `(has(object.metadata.name) ? @ : '')`, `[@].filter(v, v != '').first().value()`, `{'a': 1}[?'b'].orValue(dyn(@))`,
		`merge({'a': 1}, {'b': @}).b`, `toYaml([@])`,
	}
	secretFailures = []string{
		`string(int(@))`, `string(duration(@))`, `string(timestamp(@))`, `fromYaml('[' + @)`, `string({'a': 1}[@])`, `string(ip(@))`,
		`string('a'.matches('(' + @))`, `string(timestamp(0).getHours(@))`, `string(expiry(object, [@]).hasValue())`, `toJson({@: 1}.other)`,
	}
	secretUses = []string{
		`when: "@ != '' && 'a' < @", actions: [delete: {target: scraps}]`,
		`when: "object.metadata.?labels.none.orValue(@) == ''", actions: [event: {reason: Seen}]`,
		`window: {cron: "${@}", duration: 1h}, actions: [event: {reason: Seen}]`,
		`actions: [deleteExpired: {at: "@"}]`,
		`actions: [event: {reason: "${@}", message: "is ${@}"}, event: {type: "${@}", reason: Seen}]`,
		`actions: [setCondition: {target: parent, type: RULE, status: "True", reason: "${@}", message: "is ${@}"}, setCondition: {target: parent, type: A, status: "${@}"}]`,
		`actions: [setCondition: {target: parent, type: "${@}", status: "True"}]`,
		`actions: [apply: {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: RULE}, data: {a: "${@}"}}}]`,
		`actions: [apply: {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: RULE}, data: "${{@: 'a'}}"}}]`,
		`actions: [apply: {object: {apiVersion: v1, kind: Secret, metadata: {name: RULE}, stringData: {"${@}": "${@}"}}}]`,
		`actions: [apply: {object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: RULE}, spec: {replicas: "${@}"}}}]`,
		`actions: [create: {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${@}"}}}]`,
		`actions: [create: {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: RULE, labels: {a: "! ${@}", "! ${@}": b}}}}]`,
		`actions: [create: {object: {apiVersion: v1, kind: Pod, metadata: {name: RULE}, spec: {containers: [{name: a, image: a, env: [{name: "=${@}"}]}]}}}]`,
		`actions: [{forEach: "[{'v': @}]", patch: {merge: {metadata: {labels: {RULE: "! ${item.v}"}}}}}]`,
		`actions: [patch: {target: sink, merge: {data: {RULE: "${@}"}}}, patch: {target: sink, merge: "${{@: 1}}"}]`,
		`actions: [job: {namespace: $NS, spec: {template: {spec: {containers: [{name: "! ${@}", image: a}]}}}}]`,
		`actions: [http: {url: "URL/fail/${@}?q=${@}", headers: {A: "${@}"}}]`,
		`actions: [http: {url: "URL/fail", body: {a: "${@}"}}]`,
		`actions: [http: {url: "http://${@} is no host/"}]`,
		`actions: [http: {url: "URL/echo", body: "${@}", expect: "{'a': true}[response.body]"}]`,
		`actions: [http: {url: "URL/echo", body: "${@}", save: {RULE: response.body}}, event: {reason: Saved, message: "${saved.RULE}"}, wait: "saved.RULE == ''"]`,
		`actions: [wait: "size(related.named) > 0"]`,
		`status: {RULE: "${@}"}, actions: [wait: {until: "false", message: "${@}"}]`,
		`actions: [{id: copy, apply: {object: {apiVersion: v1, kind: Secret, metadata: {name: RULE}, stringData: {a: "${@}"}}}}, event: {reason: Made, message: "${children.copy.data.a}"}]`,
	}
)

// rulesOnSecrets has each use several times: on a look-up of the Secret, on the Secret itself, on "*", and with an error.
func rulesOnSecrets(random *rand.Rand, url string) (list string, expressions []string) {
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	for i := range 4 * len(secretUses) {
		round, use := i/len(secretUses), secretUses[i%len(secretUses)]
		expression := pick(secretSources)
		for range random.IntN(3) {
			expression = strings.ReplaceAll(pick(secretSteps), "@", expression)
		}
		if round == 3 {
			expression = strings.ReplaceAll(pick(secretFailures), "@", expression)
		}
		expressions = append(expressions, strings.ReplaceAll(expression, "SECRET", "object"))
		subject, secret := "resource: widgets.e2e.test, reportTo: RULEReport", "related.source[0]"
		if round == 1 || round == 2 {
			subject, secret = fmt.Sprintf("resource: %s, match: {names: [source]}", []string{"secrets", `"*"`}[round-1]), "object"
		}
		value := expression
		if random.IntN(2) == 0 {
			value = "variables.v"
		}
		rule := `- {name: RULE, ` + subject + `, variables: {v: "` + expression + `"}, related: {source: {resource: secrets, name: source},
  parent: {resource: widgets.e2e.test}, sink: {resource: configmaps, name: sink}, scraps: {resource: configmaps, labelSelector: scrap},
  named: {resource: configmaps, name: "${@}"}}, ` + use + "}"
		rule = strings.ReplaceAll(rule, "@", value)
		list += "\n" + strings.NewReplacer("SECRET", secret, "RULE", fmt.Sprint("r", i), "URL", url).Replace(rule)
	}
	return list, expressions
}

func TestNothingShowsWhatComesFromASecret(t *testing.T) {
	w := newWorld(t)
	api := w.endpoint()
	api.answerWith(func(response http.ResponseWriter, request *http.Request) {
		if strings.HasPrefix(request.URL.Path, "/fail") {
			response.WriteHeader(http.StatusBadRequest)
		}
		calls := api.calls("")
		_, _ = io.WriteString(response, fmt.Sprint(request.URL, request.Header.Get("A"), calls[len(calls)-1].body))
	})
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	source := fmt.Sprintf(`{apiVersion: v1, kind: Secret, data: {plain: %q, json: %q},
  metadata: {name: source, annotations: {kubectl.kubernetes.io/last-applied-configuration: %q}}}`, encode(marker), encode(`{"`+marker+`": 1}`), marker)
	secret, parent := w.apply(source), w.widget("parent", "", "")
	sink, scrap := w.configMap("sink", ""), w.configMap("scrap", "labels: {scrap: a}")
	list, expressions := rulesOnSecrets(rand.New(rand.NewPCG(1, 2)), api.url)
	w.rules(list)

	traces := tracesOfMarker()
	check := func(where, text string, wanted ...string) {
		t.Helper()
		for line := range strings.Lines(strings.ToLower(text)) {
			if slices.ContainsFunc(traces, func(trace string) bool { return strings.Contains(line, trace) }) {
				t.Errorf("%s shows the secret: %.600s", where, line)
			}
		}
		for _, want := range wanted {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q:\n%.3000s", where, want, text)
			}
		}
	}
	command := func(args []string, wanted ...string) {
		t.Helper()
		result := w.user.Tend(t, args...)
		check(args[0], result.Stdout+result.Stderr, wanted...)
	}
	command(w.args("plan", "--diff", "-o", "json"), "(hidden)", "withheld", "reveal()")
	command(w.args("explain", "widget/parent"), "(hidden)")
	command(w.args("explain", "secret/source"), "(hidden)")
	for _, expression := range []string{"object", "[" + strings.Join(expressions[:20], ", ") + "]", expressions[len(expressions)-1]} {
		command([]string{"eval", expression, "secret/source", "-n", w.ns}, "source")
	}
	command([]string{"test", testenv.TempFile(t, "secrets_test.yaml", fmt.Sprintf(`{rules: %q, tests: [{name: all, steps: [actions: []],
  objects: [%s, {Widget.e2e.test default/parent: {}, ConfigMap sink: {}}]}]}`, w.rulesFile, source))}, "(hidden)")

	tend := w.run("--allow-host", api.host)
	w.gone(scrap)
	for i, use := range secretUses {
		// These fail only at the server, or at the endpoint.
		if strings.Contains(use, `"! `) || strings.Contains(use, "URL/fail") || strings.Contains(use, `"=$`) {
			w.problem(tend, fmt.Sprintf(`"r%d"`, i), "answered")
		}
	}
	w.eventually("a saved echo has reached an Event", func() bool { return len(tend.Logs("Normal Saved")) > 0 })
	w.eventually("the secret has been copied", func() bool { return w.get(sink).Object["data"] != nil })
	instance := []string{"--instance", w.ns, "--state-namespace", stateNamespace, "-o", "json"}
	w.eventually("the status has errors", func() bool {
		return strings.Contains(w.user.Tend(t, append([]string{"status"}, instance...)...).Stdout, "withheld")
	})
	command(append([]string{"status"}, instance...))
	w.eventually("there is a receipt", func() bool {
		return strings.Contains(w.user.Tend(t, append([]string{"history"}, instance...)...).Stdout, "scrap")
	})
	command(append([]string{"history"}, instance...))
	asJSON := func(value any) string {
		text, err := json.MarshalIndent(value, "", " ")
		testenv.Must(t, err)
		return string(text)
	}
	check("the status of the object", asJSON(w.get(parent).Object["status"]), "(hidden)", "withheld")
	check("an Event", asJSON(slices.Concat(w.events(parent, "Normal"), w.events(parent, "Warning"), w.events(secret, "Normal"), w.events(secret, "Warning"))), "(hidden)")
	for _, line := range tend.Logs() {
		check("the log", line.Raw)
	}
	check("the metrics", tend.Metrics(t))
	tend.Kill()

	// The copies are now stored, and a diff has their old values.
	base := testenv.TempFile(t, "base.yaml", "rules: "+w.expand(list))
	w.rules(`[{name: blank, resource: configmaps, match: {names: [sink]}, actions: [patch: {merge: {data: {r15: a, r40: a, r65: a}}}]}]`)
	command(w.args("plan", "--diff", "--base", base), "(hidden)")
}
