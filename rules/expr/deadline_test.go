package expr

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"
)

// doubled binds x to start, then 40 times to step, and ends with use.
func doubled(start, step, use string) string {
	return "cel.bind(x, " + start + ", " + strings.Repeat("cel.bind(x, "+step+", ", 40) + use + strings.Repeat(")", 41)
}

func TestRunawayExpressionsMissTheirDeadline(t *testing.T) {
	const loops = "cel.bind(l, lists.range(10000), l.all(a, l.all(b, l.all(c, true))))"
	scope := scopeWith(t, "slow", loops)
	for name, source := range map[string]string{
		"loops":        loops,
		"not absorbed": "variables.slow || true",
		"distinct":     "size(lists.range(500000).distinct()) > 0",
		"sets":         "sets.equivalent(lists.range(500000), lists.range(500000))",
		"equality":     doubled("[1]", "dyn([x, x])", "x == x"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ev := sampleEval(t)
			if _, err := ev.Bool(mustCompile(t, source, scope, Bool), nil); !errors.Is(err, ErrDeadline) {
				t.Errorf("error %v", err)
			}
			if ok, err := ev.Bool(mustCompile(t, "lists.range(1000).all(i, i >= 0)", scope, Bool), nil); !ok || err != nil {
				t.Errorf("the next expression gave %t, %v", ok, err)
			}
		})
	}
}

func TestExpressionsCannotExhaustMemory(t *testing.T) {
	const megabyte = "cel.bind(k, lists.range(1000).map(i, 'x').join(), k.replace('x', k))"
	for name, source := range map[string]string{
		"range":        "lists.range(2000000000)",
		"many ranges":  "lists.range(100000).map(i, lists.range(100000))",
		"string sum":   doubled("'x'", "x + x", "x"),
		"bytes sum":    doubled("b'x'", "x + x", "x"),
		"list sum":     doubled("[1]", "x + x", "x"),
		"replace":      "cel.bind(m, " + megabyte + ", m.replace('x', m))",
		"empty old":    "cel.bind(m, " + megabyte + ", m.replace('', m))",
		"join":         "cel.bind(m, " + megabyte + ", lists.range(10000).map(i, m).join())",
		"separator":    "cel.bind(m, " + megabyte + ", lists.range(10000).map(i, '').join(m))",
		"many strings": "cel.bind(m, " + megabyte + ", lists.range(10000).map(i, m + 'y'))",
		"search":       "cel.bind(m, " + megabyte + ", (m + m).indexOf(m + 'y'))",
		"format":       doubled("["+megabyte+"]", "dyn([x, x])", "'%s'.format([x])"),
		"flatten":      doubled("[1]", "dyn([x, x])", "x.flatten(50)"),
		"hash":         doubled("["+megabyte+"]", "dyn([x, x])", "hash(x)"),
		"result":       doubled("["+megabyte+"]", "dyn({'a': x, 'b': x})", "x"),
	} {
		e := mustCompile(t, source, Scope{}, Any)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := sampleEval(t).Value(e)
		runtime.ReadMemStats(&after)
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; !errors.Is(err, ErrDeadline) || allocated > 200 {
			t.Errorf("%s: error %.100v after allocating %d MiB", name, err, allocated)
		}
	}
}

func TestCompilingStaysSmall(t *testing.T) {
	for source, want := range map[string]int64{
		"optional.of(0)" + strings.Repeat(".optMap(n, n + 1)", 40) + ".value()": 40,
		doubled("1", "{x: x}", "7"): 7,
	} {
		if got, err := sampleEval(t).Value(mustCompile(t, source, Scope{}, Any)); got != want || err != nil {
			t.Errorf("%.40s = %v, %v", source, got, err)
		}
	}
}

func TestTimeInCallbacksDoesNotCount(t *testing.T) {
	t.Parallel()
	ev := NewEval(Inputs{Related: func(string) ([]map[string]any, error) {
		time.Sleep(deadline + 100*time.Millisecond)
		return nil, nil
	}})
	const work = "lists.range(600).all(i, i >= 0)"
	if ok, err := ev.Bool(mustCompile(t, work+" && size(related.pods) == 0 && "+work, scopeWith(t), Bool), nil); !ok || err != nil {
		t.Errorf("got %t, %v", ok, err)
	}
}

// Cost tracking is quadratic, and would take seconds on this list.
func TestLongListsFitTheDeadline(t *testing.T) {
	pods := make([]map[string]any, 20_000)
	for i := range pods {
		pods[i] = map[string]any{"ready": true}
	}
	inputs := Inputs{Related: func(string) ([]map[string]any, error) { return pods, nil }}
	allReady := mustCompile(t, "related.pods.all(p, p.ready)", scopeWith(t), Bool)
	// The deadline is in wall time, which a busy machine can use up.
	ok, err := false, ErrDeadline
	for try := 0; try < 20 && errors.Is(err, ErrDeadline); try++ {
		ok, err = NewEval(inputs).Bool(allReady, nil)
	}
	if !ok || err != nil {
		t.Errorf("got %t, %v", ok, err)
	}
}

func BenchmarkBool(b *testing.B) {
	object := decode(b, sample)
	scope := scopeWith(b, "phase", "object.status.phase")
	for name, source := range map[string]string{
		"field":     "object.status.phase == 'Failed'",
		"in":        "object.status.phase in ['Failed', 'Succeeded']",
		"optional":  "object.metadata.?labels.a.orValue('') == '1'",
		"age":       "object.status.phase == 'Running' && age(object.status.completionTime) > duration('1h')",
		"condition": "condition(object, 'Ready').status == 'True'",
		"variable":  "variables.phase == 'Failed'",
		"loop":      "object.spec.containers.exists(c, c.image.startsWith('z'))",
		"expiry":    "expiry(object, ['tend', 'kube-janitor']).hasValue()",
	} {
		e := mustCompile(b, source, scope, Bool)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := NewEval(Inputs{Object: object, Now: noon}).Bool(e, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
