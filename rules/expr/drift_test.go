package expr

import (
	"fmt"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// In the sample, the object is two hours old and completed 42 minutes ago.
const (
	created   = "object.metadata.creationTimestamp"
	completed = "object.status.completionTime"
)

func untilChange(ev *Eval) time.Duration {
	if ev.NextChange().IsZero() {
		return 0
	}
	return ev.NextChange().Sub(ev.in.Now)
}

func TestNextChange(t *testing.T) {
	scope := scopeWith(t, "age", "age("+completed+")", "old", "variables.age >= duration('1h')", "hour", "now.getHours()")
	for _, c := range []struct {
		source  string
		wait    time.Duration
		inexact bool
	}{
		{"object.kind == 'Job'", 0, false},
		{"age(" + completed + ") >= duration('1h')", 18 * time.Minute, false},
		{"age(" + completed + ") > duration('1h')", 18*time.Minute + 1, false},
		{"duration('1h') > age(" + completed + ")", 18 * time.Minute, false},
		{"duration('1h') >= age(" + completed + ")", 18*time.Minute + 1, false},
		{"age(" + created + ") > duration('2h')", 1, false},
		{"age(" + created + ") >= duration('2h')", 0, false},
		{"age(" + created + ") == duration('3h')", time.Hour, false},
		{"age(" + created + ") != duration('2h')", 1, false},
		{"timestamp(" + created + ") + duration('1d') - now <= duration('1h')", 21 * time.Hour, false},
		{"variables.age + variables.age >= duration('2h')", 18 * time.Minute, false},
		{"age(" + created + ") > variables.age", 0, false},
		{"!variables.old", 18 * time.Minute, false},
		{"cel.bind(t, now - duration('1h'), t >= timestamp(" + completed + "))", 18 * time.Minute, false},
		{"object.?status.completionTime.optMap(t, age(t) >= duration('1h')).orValue(false)", 18 * time.Minute, false},
		{"['3h', '1h', '50m'].exists(d, variables.age >= duration(d))", 8 * time.Minute, false},
		{"(true ? variables.age : age(" + created + ")) >= duration('1h')", 18 * time.Minute, false},
		{"object.kind == 'Pod' && variables.old", 0, false},
		{"variables.old || object.absent", 18 * time.Minute, false},
		{"now > timestamp('9999-01-01T00:00:00Z')", 0, false},
		{"age('0001-01-01T00:00:00Z') > duration('1h')", 0, false},
		{"variables.age + duration('106751d') > duration('1h')", math.MaxInt64 - 106751*day - 42*time.Minute + 1, false},
		{"now.getHours() > 20", time.Minute, true},
		{"variables.hour in [1, 2]", time.Minute, true},
		{"variables.age.getMinutes() > 50", time.Minute, true},
		{"[now].exists(t, t > timestamp(" + created + "))", time.Minute, true},
		{"lists.range(variables.hour).exists(x, true)", time.Minute, true},
		{"1 / (variables.hour - 12) > 0", time.Minute, true},
		{"[dyn(true), dyn(1)][variables.hour % 2]", time.Minute, true},
		{"object.kind == 'Pod' && variables.hour > 20", 0, true},
	} {
		e, ev := mustCompile(t, c.source, scope, Bool), sampleEval(t)
		_, _ = ev.Bool(e, nil)
		if got := untilChange(ev); got != c.wait || e.Reads().Inexact != c.inexact {
			t.Errorf("%s: changes in %v, inexact %t; want %v, %t", c.source, got, e.Reads().Inexact, c.wait, c.inexact)
		}
	}
}

func TestInexactConditionsWakeOnTheWholeMinute(t *testing.T) {
	ev := NewEval(Inputs{Now: noon.Add(-20 * time.Second)})
	if got, err := ev.Bool(mustCompile(t, "now.getHours() >= 12", Scope{}, Bool), nil); got || err != nil || !ev.NextChange().Equal(noon) {
		t.Errorf("got %t, %v, changing at %v", got, err, ev.NextChange())
	}
}

func TestTimesAndValuesThatMoveAreCovered(t *testing.T) {
	for source, want := range map[string]time.Duration{
		created:                       0,
		"now + duration('1h')":        time.Minute,
		"object.?absent.orValue(now)": time.Minute,
		"age(" + completed + ") >= duration('1h') ? " + created + " : null": 18 * time.Minute,
	} {
		e, asTime, asValue := mustCompile(t, source, Scope{}, Time), sampleEval(t), sampleEval(t)
		_, _, timeErr := asTime.Time(e)
		_, valueErr := asValue.Value(e)
		if timeErr != nil || valueErr != nil || untilChange(asTime) != want || untilChange(asValue) != want || e.Reads().Inexact != (want == time.Minute) {
			t.Errorf("%s: changes in %v and %v (%v, %v), want %v", source, untilChange(asTime), untilChange(asValue), timeErr, valueErr, want)
		}
	}
}

func TestTemplatesWakeOnlyForConditions(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"${now}": 0,
		"${age(" + created + ").getHours()} hours at ${string(now)}": 0,
		"${age(" + completed + ") >= duration('1h')}":                18 * time.Minute,
		"${now.getHours() >= 20 ? 0 : 3}":                            time.Minute,
	} {
		template, ev := mustCompileText(t, text), sampleEval(t)
		_, err := ev.Render(template, nil)
		if reads := template.Reads(); err != nil || untilChange(ev) != want || !reads.Now || reads.Inexact != (want == time.Minute) {
			t.Errorf("%s: changes in %v (%v), reads %+v; want %v", text, untilChange(ev), err, reads, want)
		}
	}
}

// linearDuration generates a duration that is linear in now. Some are near the end of the range.
func linearDuration(t *rapid.T) string {
	offset := func() time.Duration {
		unit := rapid.SampledFrom([]time.Duration{1, time.Second, time.Hour, 29 * 365 * day}).Draw(t, "unit")
		return time.Duration(rapid.IntRange(-10, 10).Draw(t, "count")) * unit
	}
	instant := func() string { return "timestamp('" + noon.Add(offset()).Format(time.RFC3339Nano) + "')" }
	leaves := []string{"age(" + instant() + ")", "duration('" + offset().String() + "')", instant() + " - now", "now - " + instant()}
	return generate(t, []string{"§ + §", "§ - §", "dyn(§)"}, leaves, rapid.IntRange(0, 2).Draw(t, "depth"))
}

func linearComparison(t *rapid.T) string {
	operator := rapid.SampledFrom([]string{"<", "<=", ">", ">=", "==", "!="}).Draw(t, "operator")
	form := rapid.SampledFrom([]string{"(%s) %s (%s)", "cel.bind(d, %s, d %s (%s))", "variables.v + (%s) %s (%s)"}).Draw(t, "shape")
	return fmt.Sprintf(form, linearDuration(t), operator, linearDuration(t))
}

func resultAt(e *Expr, now time.Time) (result string, next time.Time) {
	ev := NewEval(Inputs{Now: now})
	holds, err := ev.Bool(e, nil)
	if err != nil {
		return "error", ev.NextChange()
	}
	return fmt.Sprint(holds), ev.NextChange()
}

func TestNoConditionFlipsBeforeNextChange(t *testing.T) {
	forms := []string{"§ && §", "§ || §", "!§", "§ ? § : §", "§ == §", "[§, §].exists(b, b)"}
	rapid.Check(t, func(t *rapid.T) {
		source := generate(t, forms, []string{linearComparison(t), linearComparison(t)}, rapid.IntRange(0, 2).Draw(t, "depth"))
		e, now := mustCompile(t, source, scopeWith(t, "v", linearDuration(t)), Bool), noon
		if e.Reads().Inexact {
			t.Fatalf("%s counts as inexact", source)
		}
		for range 3 {
			want, next := resultAt(e, now)
			// Ten years stay within the horizon at the steepest slope that can be generated.
			quiet := 10 * 365 * day
			if !next.IsZero() {
				if !next.After(now) {
					t.Fatalf("%s at %v changes at %v", source, now, next)
				}
				quiet = min(quiet, next.Sub(now)-1)
			}
			for _, wait := range []time.Duration{min(1, quiet), quiet, time.Duration(rapid.Int64Range(0, int64(quiet)).Draw(t, "wait"))} {
				if got, _ := resultAt(e, now.Add(wait)); got != want {
					t.Fatalf("%s is %s at %v and %s %v later, but was to change at %v", source, want, now, got, wait, next)
				}
			}
			now = now.Add(quiet + 1)
		}
	})
}

func TestALinearComparisonFlipsAtNextChange(t *testing.T) {
	flips := 0
	rapid.Check(t, func(t *rapid.T) {
		source := linearComparison(t)
		e := mustCompile(t, source, scopeWith(t, "v", linearDuration(t)), Bool)
		before, next := resultAt(e, noon)
		// Where two parts overflow, the end of one error can be hidden by the other.
		if next.IsZero() || before == "error" {
			return
		}
		flips++
		if after, _ := resultAt(e, next); after == before {
			t.Fatalf("%s is still %s at %v", source, before, next)
		}
	})
	if flips < 30 {
		t.Errorf("only %d comparisons flipped", flips)
	}
}
