package expr

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// paths lists the leaves of what is read; a * marks a subtree kept whole, or a prefix.
func paths(reads Reads) string {
	var all []string
	var walk func(path string, f *Fields)
	walk = func(path string, f *Fields) {
		switch {
		case f == nil:
		case f.All:
			all = append(all, path+"*")
		case len(f.Children)+len(f.Prefixes) == 0:
			all = append(all, path)
		default:
			for key, child := range f.Children {
				walk(path+"."+key, child)
			}
			for _, prefix := range f.Prefixes {
				all = append(all, path+"."+prefix+"*")
			}
		}
	}
	walk("o", reads.Object)
	walk("ns", reads.Namespace)
	for name, fields := range reads.Related {
		walk(name, fields)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestFieldsRead(t *testing.T) {
	scope := scopeWith(t, "spec", "object.spec", "ready", "related.pods.filter(p, p.status.ready)", "unused", "object.data")
	scope.Item = "pods"
	for source, want := range map[string]string{
		`true`:                               "",
		`object.status.phase == 'A'`:         "o.status.phase*",
		`.object['a'].?b[?'c'].orValue(1)`:   "o.a.b.c*",
		`has(object.spec.template)`:          "o.spec.template",
		`object.?spec.template.hasValue()`:   "o.spec.template",
		`'a' in object.metadata.labels`:      "o.metadata.labels.a",
		`object.metadata.labels[object.key]`: "o.key* o.metadata.labels*",
		`size(object.spec)`:                  "o.spec*",
		`hash(object)`:                       "o*",
		`variables.spec.replicas`:            "o.spec.replicas*",
		`cel.bind(s, object.spec, s.a)`:      "o.spec.a*",
		`(object.c ? object.a : object.b).x`: "o.a.x* o.b.x* o.c*",
		`object.?a.optMap(a, a.b).value().c`: "o.a.b.c*",
		`object.list[0].name`:                "o.list.name*",
		`[1].map(object, object)`:            "",
		`namespaceObject != null`:            "ns",
		`namespaceObject.metadata.name`:      "ns.metadata.name*",
		`item.spec.x`:                        "pods.spec.x*",
		`size(related.pods)`:                 "pods",
		`size(variables.ready)`:              "pods.status.ready*",
		`variables.ready.map(p, p.name)`:     "pods.name* pods.status.ready*",

		`object.spec.containers.exists(c, c.image == 'x')`:            "o.spec.containers.image*",
		`object.?list.orValue([]).all(c, c.env.exists(e, has(e.v)))`:  "o.list.env.v",
		`object.metadata.labels.exists(k, true)`:                      "o.metadata.labels*",
		`object.things.all(k, v, v.x)`:                                "o.things*",
		`related.pods.all(i, p, p.x)`:                                 "pods.x*",
		`related.pods.sortBy(p, p.at).reverse().first().value().name`: "pods.at* pods.name*",
		`condition(object, 'A').status`:                               "o.status.conditions.status* o.status.conditions.type*",
		`expiry(object, ['kyverno'])`:                                 "o.metadata.annotations.cleanup.kyverno.io/* o.metadata.creationTimestamp* o.metadata.labels.cleanup.kyverno.io/*",
	} {
		if got := paths(mustCompile(t, source, scope, Any).Reads()); got != want {
			t.Errorf("%s reads %q, want %q", source, got, want)
		}
	}
}

func TestOnlyATestForItemsCanDoWithSomeOfThem(t *testing.T) {
	scope := scopeWith(t, "idle", "size(related.pods) == 0", "all", "related.pods")
	for source, want := range map[string]bool{
		"size(related.pods) == 0": false, "related.pods.size() > 0": false, "variables.idle": false,
		"size(related.pods) > 30": true, "size(variables.all) == 0": true, "variables.idle || related.pods.all(p, p.done)": true,
	} {
		if reads := mustCompile(t, source, scope, Any).Reads(); reads.Related["pods"] == nil || reads.EveryItem["pods"] != want {
			t.Errorf("%s reads %+v", source, reads)
		}
	}
}

func TestReadsBelongToTheCaller(t *testing.T) {
	e := mustCompile(t, "object.a", Scope{}, Any)
	e.Reads().Object.Add("b")
	if got := paths(e.Reads()); got != "o.a*" {
		t.Errorf("reads %q", got)
	}
}

func TestMarkersRead(t *testing.T) {
	for source, want := range map[string]string{
		`expiry(object, ['tend', 'kyverno', 'tend'])`: "kubetend.io/ cleanup.kyverno.io/",
		`expiry(object, [object.marker])`:             "kubetend.io/ janitor/ cleanup.kyverno.io/ k8s-ttl-controller.twin.sh/",
	} {
		if got := strings.Join(mustCompile(t, source, Scope{}, Time).Reads().Object.At("metadata", "annotations").Prefixes, " "); got != want {
			t.Errorf("%s reads %q", source, got)
		}
	}
}

// generate fills a form: each § becomes a generated part. In a form, @ is a fresh local name.
func generate(t *rapid.T, forms, leaves []string, depth int) string {
	if depth == 0 || rapid.IntRange(0, 5).Draw(t, "leaf") == 5 {
		return leaves[rapid.IntRange(0, 1000).Draw(t, "which")%len(leaves)]
	}
	local := rapid.SampledFrom([]string{"x", "y"}).Draw(t, "local")
	pieces := strings.Split(forms[rapid.IntRange(0, 10000).Draw(t, "form")%len(forms)], "§")
	var text strings.Builder
	for i, piece := range pieces {
		if i > 0 {
			text.WriteString("(" + generate(t, forms, leaves, depth-1) + ")")
		}
		if strings.Contains(piece, "@") {
			leaves = append(slices.Clone(leaves), local, local, local)
		}
		text.WriteString(strings.ReplaceAll(piece, "@", local))
	}
	return text.String()
}

var selectingForms = []string{
	"§.a", "§.b", "§['a']", "§.?a.orValue(§)", "§[?'b'].or(§.?a).value()", "§.?a.b.hasValue()", "has(§.a)", "has(§.?a.b)",
	"§[0]", "§[§]", "§[?§].orValue(0)", "§[size(§) - 1]", "size(§)", "§ == §", "§ != null", "'a' in §", "§ in §", "§ + §",
	"has(§.a) ? § : §", "[§, §]", "[?§.?a]", "{'a': §}", "hash(§)", "type(§) == map", "dyn(§)", "optional.of(§).value()",
	"optional.ofNonZeroValue(§).hasValue()", "cel.bind(@, §, §)", "cel.bind(@, §, [@.a, §])", "§.?a.optMap(@, §).orValue(1)",
	"§.map(@, §)", "§.map(@, @.?a.orValue(§))", "§.filter(@, has(@.b))", "§.filter(@, dyn(§) != 1)", "size(§.filter(@, true))",
	"§.all(@, has(@.a))", "§.exists(@, dyn(§) == 'a')", "§.exists_one(@, false || has(@.a))", "§.all(@, true || @.a)",
	"§.transformList(i, @, has(@.a))", "§.transformMap(i, @, §)", "§.sortBy(@, hash(@.?a))", "§.first().value()", "§.last().orValue(§)",
	"§.reverse()", "§.slice(0, 1)", "§.flatten()", "§.distinct()", "§.includes(§)", "condition(§, 'a')", "condition(§, 'a').?b.orValue(1)",
	"expiry(§, ['tend']).hasValue()",
}

func jsonValue(t *rapid.T, depth int) any {
	switch kind := rapid.IntRange(0, 9).Draw(t, "kind"); {
	case depth > 0 && kind < 5:
		return jsonObject(t, depth-1)
	case depth > 0 && kind < 8:
		list := make([]any, rapid.IntRange(0, 2).Draw(t, "length"))
		for i := range list {
			list[i] = jsonValue(t, depth-1)
		}
		return list
	}
	return rapid.SampledFrom([]any{"a", "b", int64(0), int64(1), true, nil}).Draw(t, "scalar")
}

func jsonObject(t *rapid.T, depth int) map[string]any {
	object := map[string]any{}
	for _, key := range []string{"a", "b", "c"} {
		if rapid.IntRange(0, 4).Draw(t, "present") < 4 {
			object[key] = jsonValue(t, depth)
		}
	}
	if rapid.Bool().Draw(t, "resource") {
		object["status"] = map[string]any{"conditions": []any{map[string]any{"type": "c"}, map[string]any{"type": "a", "b": jsonValue(t, 1)}}}
		object["metadata"] = map[string]any{"annotations": map[string]any{"kubetend.io/expires": "2026-01-01", "a": "b"}}
	}
	return object
}

func TestTrimmedObjectsGiveTheSameResult(t *testing.T) {
	values := 0
	rapid.Check(t, func(t *rapid.T) {
		scope := Scope{Related: []string{"pods"}, Item: "pods", Variables: map[string]*Expr{}}
		leaves := []string{"object", "object.a", "object.b", "related.pods", "item", "namespaceObject", "dyn('a')"}
		if v, err := Compile(generate(t, selectingForms, leaves, 1), scope, Any, ""); err == nil {
			scope.Variables["v"], leaves = v, append(leaves, "variables.v")
		}
		source := generate(t, selectingForms, leaves, rapid.IntRange(1, 3).Draw(t, "depth"))
		e, err := Compile(source, scope, Any, "")
		if err != nil {
			return
		}
		reads := e.Reads()
		for range 4 {
			a, b, c := jsonObject(t, 2), jsonObject(t, 2), jsonObject(t, 2)
			evaluate := func(trim func(*Fields, map[string]any) map[string]any) (any, error) {
				pods := []map[string]any{trim(reads.Related["pods"], b), trim(reads.Related["pods"], c)}
				ev := NewEval(Inputs{
					Object:    trim(reads.Object, a),
					Namespace: func() (map[string]any, error) { return trim(reads.Namespace, c), nil },
					Related:   func(string) ([]map[string]any, error) { return pods, nil },
				})
				value, err := ev.decide(e, pods[0])
				if err != nil {
					return nil, err
				}
				return e.plain(value, keepTimes)
			}
			want, wantErr := evaluate(func(_ *Fields, object map[string]any) map[string]any { return object })
			got, gotErr := evaluate(func(fields *Fields, object map[string]any) map[string]any {
				if fields == nil {
					return nil
				}
				return fields.Trim(object)
			})
			if (gotErr == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s, reading %s:\ntrimmed %v, %v\nwhole   %v, %v\nof %v, %v, %v", source, paths(reads), got, gotErr, want, wantErr, a, b, c)
			}
			if wantErr == nil {
				values++
			}
		}
	})
	t.Logf("%d evaluations gave a value", values)
	if values < 100 {
		t.Errorf("only %d evaluations gave a value", values)
	}
}

func TestTracingStaysSmall(t *testing.T) {
	source := "x.leaf"
	for i := range 40 {
		source = fmt.Sprintf("cel.bind(x, object.c%d ? x.a : x.b, %s)", i, source)
	}
	reads := mustCompile(t, "cel.bind(x, object.root, "+source+")", Scope{}, Any).Reads()
	if n := len(strings.Fields(paths(reads))); n > 200 {
		t.Errorf("%d paths", n)
	}
}
