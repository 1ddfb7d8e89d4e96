package kube

import "time"

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Soonest returns the earliest of the times after now, or the zero time.
func Soonest(now time.Time, times ...time.Time) (first time.Time) {
	for _, t := range times {
		if t.After(now) && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// RoundUp gives the whole seconds that are stored, so that no wait ends early.
func RoundUp(t time.Time) time.Time { return t.Add(time.Second - 1).Truncate(time.Second).UTC() }
