package expr

import (
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	allMarkers   = "expiry(object, ['tend', 'kube-janitor', 'kyverno', 'k8s-ttl-controller'])"
	kyvernoKey   = "cleanup.kyverno.io/ttl"
	ttlKey       = "k8s-ttl-controller.twin.sh/ttl"
	refreshedKey = "k8s-ttl-controller.twin.sh/refreshed-at"
)

// marked is an object created at noon, with each key in its proper section.
func marked(pairs ...string) map[string]any {
	labels, annotations := map[string]any{}, map[string]any{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0] == kyvernoKey {
			labels[pair[0]] = pair[1]
		} else {
			annotations[pair[0]] = pair[1]
		}
	}
	return map[string]any{"metadata": map[string]any{"creationTimestamp": noon.Format(time.RFC3339), "labels": labels, "annotations": annotations}}
}

func expiryOf(e *Expr, object map[string]any) string {
	at, ok, err := NewEval(Inputs{Object: e.Reads().Object.Trim(object)}).Time(e)
	switch {
	case err != nil:
		return "error"
	case !ok:
		return "never"
	}
	return at.Format("01-02 15:04:05")
}

func TestExpiry(t *testing.T) {
	e := mustCompile(t, allMarkers, Scope{}, Time)
	for _, c := range [][]string{
		{"never"},
		{"01-03 00:00:00", "kubetend.io/ttl", "1d12h"},
		{"never", "kubetend.io/ttl", "forever"},
		{"02-03 00:00:00", "kubetend.io/expires", "2026-02-03"},
		{"02-03 08:00:00", "kubetend.io/expires", "2026-02-03T10:00:00+02:00"},
		{"01-15 12:00:00", "janitor/ttl", "2w"},
		{"never", "janitor/ttl", "0s"},
		{"never", "janitor/ttl", "Forever"},
		{"02-03 04:05:06", "janitor/expires", "2026-02-03T04:05:06Z"},
		{"02-03 04:05:00", "janitor/expires", "2026-02-03T04:05"},
		{"02-03 00:00:00", "janitor/expires", "2026-02-03"},
		{"01-02 14:00:00", kyvernoKey, "1d2h"},
		{"01-01 13:30:00", kyvernoKey, "1.5h"},
		{"01-03 12:00:00", kyvernoKey, "2days"},
		{"01-01 12:05:00", kyvernoKey, "5min"},
		{"01-01 13:00:00", kyvernoKey, "1hr"},
		{"01-01 13:00:00", kyvernoKey, "1H"},
		{"01-08 14:00:30", kyvernoKey, "1Week2hours30sec"},
		{"02-03 00:00:00", kyvernoKey, "2026-02-03"},
		{"02-03 04:05:06", kyvernoKey, "2026-02-03T040506Z"},
		{"01-03 00:00:00", ttlKey, "1.5d"},
		{"02-03 01:00:00", ttlKey, "1h", refreshedKey, "2026-02-03T00:00:00Z"},
		{"never", refreshedKey, "2026-02-03T00:00:00Z"},

		// Within a marker the earliest wins.
		{"01-01 13:00:00", "kubetend.io/ttl", "1h", "kubetend.io/expires", "2026-02-03"},
		{"02-03 00:00:00", "janitor/ttl", "forever", "janitor/expires", "2026-02-03"},
		// Across markers the latest does.
		{"01-01 14:00:00", "kubetend.io/ttl", "1h", "janitor/ttl", "2h"},
		{"never", "kubetend.io/ttl", "1h", "janitor/ttl", "forever"},
		// One bad value spoils all.
		{"error", "kubetend.io/ttl", "1h", "kubetend.io/expires", "soon"},
		{"error", "kubetend.io/ttl", "1h", "janitor/ttl", "soon"},
		{"error", ttlKey, "1h", refreshedKey, "2026-02-03"},
	} {
		if got := expiryOf(e, marked(c[1:]...)); got != c[0] {
			t.Errorf("%q expires %s, want %s", c[1:], got, c[0])
		}
	}
	for key, values := range map[string][]string{
		"kubetend.io/ttl":     {"", "7", "-1h", "Forever", "2026-02-03", "999999w"},
		"kubetend.io/expires": {"", "1h", "2026-2-3", "2026-02-30", "2026-02-03T04:05", "0000-01-01"},
		"janitor/ttl":         {"1d2h", "1.5h", "5ms", "-1d", "1d\n", "99999999999999999999d"},
		"janitor/expires":     {"2026-02-03T04:05:06+02:00", "2026-02-03T4:05", "2026-02-03T04:05:06.5Z"},
		kyvernoKey:            {"1.5d", "1.5days", "1.5H", "1month", "2hrs", "1M", "1y2d", "1d1.5h", "forever", "2026-02-03T04:05:06Z"},
		ttlKey:                {"forever", "-1h"},
	} {
		for _, value := range values {
			if got := expiryOf(e, marked(key, value)); got != "error" {
				t.Errorf("%s: %q expires %s, want an error", key, value, got)
			}
		}
	}
}

func TestExpiryReadsOnlyTheNamedMarkers(t *testing.T) {
	object := marked("janitor/ttl", "1h", kyvernoKey, "bad")
	for source, want := range map[string]string{
		"expiry(object, ['tend'])":              "never",
		"expiry(object, ['kube-janitor'])":      "01-01 13:00:00",
		"expiry(object, ['kube-' + 'janitor'])": "01-01 13:00:00",
		"expiry(object, ['jan' + 'itor'])":      "error",
	} {
		if got := expiryOf(mustCompile(t, source, Scope{}, Time), object); got != want {
			t.Errorf("%s = %s, want %s", source, got, want)
		}
	}
}

func TestATTLNeedsACreationTime(t *testing.T) {
	object := decode(t, `{"metadata": {"annotations": {"kubetend.io/ttl": "1h"}}}`)
	_, _, err := NewEval(Inputs{Object: object}).Time(mustCompile(t, allMarkers, Scope{}, Time))
	if err == nil || !strings.Contains(err.Error(), "annotation kubetend.io/ttl: the object has no creation time") {
		t.Errorf("error %v", err)
	}
}

func TestNearMissesWarnAndDoNotExpire(t *testing.T) {
	e := mustCompile(t, allMarkers, Scope{}, Time)
	ev := NewEval(Inputs{Object: e.Reads().Object.Trim(decode(t, `{"metadata": {
		"annotations": {"cleanup.kyverno.io/ttl": "1h", "kubetend.io/expire": "2026-01-01", "janitor/TTL": "1h", "kubetend.io/ignore": "false"},
		"labels": {"janitor/ttl": "1h", "kubetend.io/instance": "tend"}}}`))})
	for range 2 {
		if _, ok, err := ev.Time(e); ok || err != nil {
			t.Errorf("expires: %t, %v", ok, err)
		}
	}
	want := []string{
		"the annotation cleanup.kyverno.io/ttl sets no expiry: the kyverno marker reads the label cleanup.kyverno.io/ttl",
		"the annotation janitor/TTL sets no expiry: the kube-janitor marker reads the annotation janitor/ttl",
		"the annotation kubetend.io/expire sets no expiry: the tend marker reads the annotation kubetend.io/expires",
		"the label janitor/ttl sets no expiry: the kube-janitor marker reads the annotation janitor/ttl",
	}
	if !slices.Equal(ev.Warnings(), want) {
		t.Errorf("warnings:\n%s", strings.Join(ev.Warnings(), "\n"))
	}
}

func TestANearMissThatMayKeepAnObjectLongerIsAnError(t *testing.T) {
	e := mustCompile(t, allMarkers, Scope{}, Time)
	for annotations, fails := range map[string]bool{
		`"janitor/ttl": "1h", "kubetend.io/tll": "forever"`:                                      true,
		`"k8s-ttl-controller.twin.sh/ttl": "1h", "k8s-ttl-controller.twin.sh/refreshed_at": "x"`: true,
		`"janitor/ttl": "1h", "janitor/expire": "2030-01-01"`:                                    false,
	} {
		ev := NewEval(Inputs{Object: decode(t, `{"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z", "annotations": {`+annotations+`}}}`)})
		if _, expires, err := ev.Time(e); expires == fails || (err != nil) != fails {
			t.Errorf("%s: expires: %t, %v", annotations, expires, err)
		}
	}
}

func FuzzMarkers(f *testing.F) {
	for _, seed := range []string{"1d2h", "forever", "0s", "1.5d", "2026-02-03", "2026-02-03T04:05", "2026-02-03T040506Z", "2026-02-03T04:05:06+02:00"} {
		f.Add(seed)
	}
	e := mustCompile(f, allMarkers, Scope{}, Time)
	f.Fuzz(func(t *testing.T, value string) {
		for _, marker := range markers {
			for _, key := range marker.keys() {
				at, ok, err := NewEval(Inputs{Object: marked(key, value)}).Time(e)
				if err != nil && !strings.Contains(err.Error(), key) {
					t.Fatalf("%s: %q fails with %v", key, value, err)
				}
				if !ok {
					continue
				}
				// An expiry is the date that the value starts with, give or take a zone, or its duration from creation.
				date, dateErr := time.Parse(time.DateOnly, value[:min(len(value), len(time.DateOnly))])
				d, durationErr := ParseDuration(value)
				isDate := dateErr == nil && at.Sub(date).Abs() < 3*day
				isDuration := durationErr == nil && d >= 0 && at.Equal(noon.Add(d))
				if !isDate && !isDuration {
					t.Fatalf("%s: %q expires at %v", key, value, at)
				}
			}
		}
	})
}
