package expr

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

// ParseDuration is time.ParseDuration with the further units d (24 hours) and w (7 days).
func ParseDuration(text string) (time.Duration, error) {
	d, ok := parseDuration(text)
	if !ok {
		return 0, fmt.Errorf("%q is not a duration such as 90s, 1h30m, 7d or 2w, of at most 292 years", shorten(text, 80))
	}
	return d, nil
}

func parseDuration(text string) (time.Duration, bool) {
	if !strings.ContainsAny(text, "dw") {
		d, err := time.ParseDuration(text)
		return d, err == nil
	}
	rest, negative := strings.CutPrefix(text, "-")
	if !negative {
		rest = strings.TrimPrefix(rest, "+")
	}
	const numeric = "0123456789."
	var total time.Duration
	for rest != "" {
		afterNumber := strings.TrimLeft(rest, numeric)
		number, unit := rest[:len(rest)-len(afterNumber)], afterNumber
		if end := strings.IndexAny(unit, numeric); end >= 0 {
			unit = unit[:end]
		}
		rest = afterNumber[len(unit):]
		factor := time.Duration(1)
		switch unit {
		case "d":
			unit, factor = "h", day/time.Hour
		case "w":
			unit, factor = "h", week/time.Hour
		}
		part, err := time.ParseDuration(number + unit)
		if err != nil || unit == "" || part > (math.MaxInt64-total)/factor {
			return 0, false
		}
		total += part * factor
	}
	if negative {
		return -total, true
	}
	return total, true
}

// FormatDuration writes a duration exactly and without empty units: 1d2h, 42m, 1.5s.
func FormatDuration(d time.Duration) string { return formatDuration(d, day) }

func formatDuration(d, largestUnit time.Duration) string {
	if d == 0 || d == math.MinInt64 {
		return d.String()
	}
	if d < 0 {
		return "-" + formatDuration(-d, largestUnit)
	}
	var text strings.Builder
	for i, unit := range []time.Duration{day, time.Hour, time.Minute} {
		if d >= unit && unit <= largestUnit {
			text.WriteString(strconv.FormatInt(int64(d/unit), 10))
			text.WriteByte("dhm"[i])
			d %= unit
		}
	}
	if d > 0 {
		text.WriteString(d.String())
	}
	return text.String()
}

func parseTimestamp(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if year := t.UTC().Year(); err != nil || year < 1 || year > 9999 {
		return time.Time{}, fmt.Errorf("%q is not an RFC 3339 time such as 2026-01-31T08:00:00Z", shorten(text, 80))
	}
	return t, nil
}
