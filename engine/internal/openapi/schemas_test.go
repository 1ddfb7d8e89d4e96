package openapi

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/manifest"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/typecheck"
)

const lampCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: lamps.example.com}
spec:
  group: example.com
  names: {plural: lamps, kind: Lamp}
  versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            spec:
              type: object
              properties:
                watts: {type: integer}
                paused: {type: string}
                port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                extra: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {known: {type: boolean}}}
                raw: {x-kubernetes-preserve-unknown-fields: true}
                embedded: {type: object, x-kubernetes-embedded-resource: true, properties: {spec: {type: object}}}
                limits: {type: object, additionalProperties: {type: integer}}
`

func catalogOf(t *testing.T, set *rules.Set, paths ...string) *manifest.Catalog {
	t.Helper()
	items, err := manifest.Read(append(paths, "-"), strings.NewReader(lampCRD))
	if err != nil {
		t.Fatal(err)
	}
	catalog, err := manifest.NewCatalog(items, set)
	if err != nil {
		t.Fatal(err)
	}
	return catalog
}

func load(t *testing.T, text string) *rules.Set {
	t.Helper()
	set, err := rules.Load([]rules.Source{{Name: "rules.yaml", Data: []byte(text)}})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func bound(t *testing.T, resource, when string) *bind.Program {
	t.Helper()
	set := load(t, fmt.Sprintf(`rules: [{name: a, resource: %s, when: %q, actions: [event: {reason: A}],
  variables: {ready: "condition(object, 'Ready')"}, related: {pods: {resource: pods}, all: {resource: [pods, jobs]}}}]`, resource, when))
	catalog := catalogOf(t, set)
	return bind.Bind(set, catalog, bind.Config{Schema: Offline(catalog.CRD)})
}

func TestImpossibleComparisonsStopTheRule(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ resource, when, want string }{
		{"unknowns.example.com", `variables.ready.status != true`, "write 'True'"},
		{"unknowns.example.com", `!(condition(object, 'A').status in [true])`, "write 'True'"},
		{"unknowns.example.com", `object.metadata.labels['keep'] != true`, "write 'true'"},
		{"pods", `object.metadata.?labels['keep'].orValue(false) != true`, "object.metadata.labels.keep is a string"},
		{"pods", `namespaceObject.metadata.?annotations.orValue({})['n'] != 1`, "write '1'"},
		{"pods", `!object.status.conditions.exists(c, c.status == true)`, "write 'True'"},
		{"pods", `!object.spec.containers.filter(c, c.name != '').exists(c, c.ports[0].containerPort == '80')`, "object.spec.containers.ports.containerPort is a number"},
		{"pods", `!(80 in object.metadata.finalizers)`, "each entry of object.metadata.finalizers is a string"},
		{"pods", `!(1 in object.metadata.labels)`, "is a string"},
		{"pods", `object.spec.containers.map(c, c.name) != [1]`, "is a string"},
		{"pods", `object.metadata.labels != 'a'`, "is a map"},
		{"pods", `object.metadata.creationTimestamp != now`, "convert it"},
		{"pods", `object.metadata.labels['n'] != size(object.spec.containers)`, "can never equal a number"},
		{"pods", `object.metadata.annotations['seen'] != object.metadata.generation`, "can never equal a number"},
		{"pods", `cel.bind(s, object.spec, s.?hostNetwork.optMap(h, h != 'true').orValue(true))`, "is a boolean"},
		{"deployments", `object.spec.replicas != '0'`, "leave out the quotes"},
		{"deployments", `!related.pods.exists(p, p.status.phase == 1)`, "related.pods[].status.phase is a string"},
		{"lamps.example.com", `object.spec.limits.all(k, v, v != 'x')`, "is a number"},
		{"lamps.example.com", `object.spec.extra.known != 'true'`, "is a boolean"},
		{`"*"`, `object.kind != 'Secret' && object.metadata.labels.keep != true`, "is a string"},
	} {
		program := bound(t, c.resource, c.when)
		if found := program.Findings().Errors; len(found) != 1 || !strings.Contains(found[0].Message, c.want) || len(program.Subjects()) > 0 {
			t.Errorf("%s: got %v on %v, want %q", c.when, found, program.Subjects(), c.want)
		}
	}
}

func TestSoundExpressionsGiveNoFinding(t *testing.T) {
	t.Parallel()
	for resource, conditions := range map[string][]string{
		"pods": {
			`variables.ready.status == 'True' && variables.ready.observedGeneration == object.metadata.generation`,
			`object.spec.priority == 1.0 && object.spec.priority != 2u && object.spec.nodeName != null && object.spec.priority in [1, 'a']`,
			`object.spec.containers.all(c, c.resources.requests.cpu == 1 || c.resources.limits['a/b'] == '1' || c.livenessProbe.httpGet.port in ['a', 1])`,
			`'a' in object.metadata.finalizers && 'a' in object.metadata.labels && 'nodeName' in object.spec`,
			`object.metadata.?labels['a'].orValue(false) == false && object.spec.?nodeName.orValue(null) == null`,
			`object.spec.?volumes.orValue([]).exists_one(v, has(v.secret)) && object.spec.containers != [] && object.metadata.labels != {}`,
			`object.metadata.managedFields[0].fieldsV1['f:spec'].any == 1`,
			`related.all.exists(x, x.spec.?template.hasValue() || x.spec.nodeName == '')`,
			`[object.spec, object.status].exists(x, has(x.phase)) && {'a': 1}[object.kind] == 1 && object.spec.priority in {1: 2}`,
			`object.metadata.labels.all(k, k != '') && object.spec.containers.all(i, c, i == 0 && c.name == '')`,
			`int(object.metadata.labels.n) == object.spec.priority + 1 && fromJson(object.metadata.name).a == true`,
			`object.spec.containers.transformMap(i, c, c.name)[0] == 'a' && object.spec.containers.map(c, c.ports).flatten()[0].name == ''`,
		},
		"secrets":             {`object.data.key == 'YQ==' && object.type == 'Opaque'`},
		"controllerrevisions": {`object.data.any.thing == 1`},
		"horizontalpodautoscalers.v1.autoscaling": {`object.spec.targetCPUUtilizationPercentage == 1`},
		"unknowns.example.com":                    {`object.spec.any == 1 && object.spec.any == 'a'`},
		`"*"`:                                     {`has(object.spec.unheardOf)`},
		"[lamps.example.com, deployments]":        {`object.kind == 'Lamp' ? object.spec.paused == 'true' : object.spec.paused == true`},
		"lamps.example.com": {
			`object.spec.port in [1, 2] || object.spec.port == 'http' || object.metadata.ownerReferences[0].controller == true`,
			`object.spec.extra.other.thing == 1 && object.spec.raw[0].a == true && object.spec.embedded.metadata.name == 'a'`,
		},
	} {
		for _, when := range conditions {
			// The variable reads conditions, which not every type has.
			found := bound(t, resource, when).Findings()
			warnings := slices.DeleteFunc(found.Warnings, func(d rules.Diagnostic) bool { return d.Line == 2 })
			if len(found.Errors)+len(warnings) > 0 {
				t.Errorf("%s: %v%v", when, found.Errors, warnings)
			}
		}
	}
}

func TestUnknownFieldsAreWarnings(t *testing.T) {
	t.Parallel()
	for when, want := range map[string]string{
		`has(object.status.phse)`:                         `object.status.phse is not a field of pods; did you mean "phase"?`,
		`object.?spec.?nodename.hasValue()`:               `object.spec.nodename is not a field of pods; did you mean "nodeName"?`,
		`variables.ready.stauts == ''`:                    `object.status.conditions.stauts is not a field of pods; did you mean "status"?`,
		`object.spec.containers.image == ''`:              `object.spec.containers.image is not a field of pods`,
		`related.all.exists(x, x.spec.zzzzzz)`:            `related.all[].spec.zzzzzz is not a field of pods or jobs.batch`,
		`object.metadata.labels.app.kubernetes.io == 'a'`: `object.metadata.labels.app.kubernetes is not a field of pods; a key with dots goes in brackets, as in labels['example.com/key']`,
	} {
		program := bound(t, "pods", when)
		if found := program.Findings().Warnings; len(found) != 1 || found[0].Message != want || len(program.Unbound()) > 0 {
			t.Errorf("%s: got %v, want %s", when, found, want)
		}
	}
}

func TestADeleteWaitsForASchemaThatMayYetBeRead(t *testing.T) {
	t.Parallel()
	set := load(t, `rules:
- {name: deletes, resource: lamps.example.com, when: object.spec.watts != 1, actions: [delete: {}]}
- {name: prunes, resource: lamps.example.com, when: object.spec.watts != 1, actions: [apply: {prune: true, object: {apiVersion: v1, kind: Secret, metadata: {name: a}}}]}
- {name: labels, resource: lamps.example.com, when: object.metadata.labels.a == 'b', actions: [delete: {}]}
- {name: reports, resource: lamps.example.com, when: object.spec.watts != 1, actions: [event: {reason: A, message: b}]}`)
	for cause, want := range map[error][]string{errors.New("timeout"): {"deletes", "prunes"}, typecheck.ErrNoSchema: nil} {
		program := bind.Bind(set, catalogOf(t, set), bind.Config{Schema: func(*kube.Type) (*typecheck.Schema, error) { return nil, cause }})
		var waiting []string
		for _, unbound := range program.Unbound() {
			waiting = append(waiting, unbound.Rule)
		}
		if !slices.Equal(waiting, want) || len(program.Findings().Warnings) != 3 {
			t.Errorf("%v: %v wait, with the warnings %v", cause, waiting, program.Findings().Warnings)
		}
	}
}

// TEND_UPSTREAM_CRDS adds the real schemas of the operators' types.
func TestTheExamplesGiveNoFinding(t *testing.T) {
	t.Parallel()
	var upstream []string
	if folder := os.Getenv("TEND_UPSTREAM_CRDS"); folder != "" {
		upstream = append(upstream, folder)
	}
	count := 0
	err := filepath.WalkDir("../../../examples", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Base(path) != "rules.yaml" {
			return err
		}
		text, err := os.ReadFile(path)
		set := load(t, string(text))
		var crds []string
		if strings.Contains(filepath.ToSlash(path), "/operators/") { // The others name no upstream type, and these files are large.
			crds = upstream
		}
		catalog := catalogOf(t, set, crds...)
		found := bind.Bind(set, catalog, bind.Config{Schema: Offline(catalog.CRD)}).Findings()
		if count++; len(found.Errors)+len(found.Warnings) > 0 {
			t.Errorf("%s: %v\n%v", path, found.Errors, found.Warnings)
		}
		return err
	})
	if err != nil || count < 17 {
		t.Errorf("checked %d examples: %v", count, err)
	}
}
