package expr

import (
	"math"
	"testing"
	"time"
)

func TestDurationsRoundTrip(t *testing.T) {
	for text, d := range map[string]time.Duration{
		"0s": 0, "42m": 42 * time.Minute, "1d2h": 26 * time.Hour, "14d": 2 * week, "-1d1s": -day - time.Second,
		"1.5s": 1500 * time.Millisecond, "1m5ms": time.Minute + 5*time.Millisecond, "106751d23h47m16.854775807s": math.MaxInt64,
	} {
		if got, err := ParseDuration(text); got != d || err != nil || FormatDuration(d) != text {
			t.Errorf("%s parses to %v, %v; %v prints as %s", text, got, err, d, FormatDuration(d))
		}
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{"2w": 14 * day, "1.5d": 36 * time.Hour, "+1w1d": 8 * day, "0": 0} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%s = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "7", "d", "1d0", "1d2", "1D", "1y", "1M", "1 d", " 1d", "1d-2h", "--1d", "+-1d", "1dd", "1days", "106752d", "15251w", "106751d24h"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q = %v, want an error", text, got)
		}
	}
}

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"1h30m", "-1.5d", "2w3d4h5m6s7ms8us9ns", "106751d", "1d0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuration(text)
		if stock, stockErr := time.ParseDuration(text); stockErr == nil && (err != nil || d != stock) {
			t.Fatalf("%q = %v, %v; Go reads %v", text, d, err, stock)
		}
		if err != nil {
			return
		}
		if d < 0 && text[0] != '-' {
			t.Fatalf("%q overflows to %v", text, d)
		}
		if again, err := ParseDuration(FormatDuration(d)); again != d || err != nil {
			t.Fatalf("%v prints as %s, which is %v, %v", d, FormatDuration(d), again, err)
		}
	})
}
