package rules

import (
	"math/bits"
	"sync/atomic"
	"time"
	_ "time/tzdata" // so that zones work in an image without a zone database

	"github.com/robfig/cron/v3"
)

// Window is a recurring span of time in which a rule acts.
type Window struct {
	// schedule is in UTC and stands for the wall clock of zone.
	schedule *cron.SpecSchedule
	zone     *time.Location
	duration time.Duration
	// outside swaps open and closed.
	outside bool
	// last saves working out the same answer for every object.
	last atomic.Pointer[windowSpan]
	// computed is nil unless a field has ${} in it.
	computed *computedWindow
}

type windowSpan struct {
	from, until time.Time
	open        bool
}

// At reports whether the window is open at now, and when that next changes.
// Windows that touch or overlap count as one; if they go on for years, next is
// a time at which to ask again.
func (w *Window) At(now time.Time) (open bool, next time.Time) {
	if w.computed != nil {
		return false, now.AddDate(1, 0, 0)
	}
	if last := w.last.Load(); last != nil && !now.Before(last.from) && now.Before(last.until) {
		return last.open, last.until
	}
	start := w.startAfter(now.Add(-w.duration))
	next = start
	open = !start.IsZero() && !start.After(now)
	if open {
		next = w.closing(start)
	}
	open = open != w.outside
	w.last.Store(&windowSpan{from: now, until: next, open: open})
	return open, next
}

// closing follows the windows that overlap the one opening at start, to their end.
func (w *Window) closing(start time.Time) time.Time {
	const maxOverlaps = 20_000
	unbroken := w.coversWholeDays()
	for range maxOverlaps {
		if unbroken {
			start = w.lastOfDay(start)
		}
		end := start.Add(w.duration)
		following := w.startAfter(start)
		if following.IsZero() || following.After(end) {
			break
		}
		// Leap over most of the starts in between, when there are many.
		if late := w.startAfter(start.Add(w.duration / 2)); !late.IsZero() && !late.After(end) {
			following = late
		}
		start = following
	}
	return start.Add(w.duration)
}

const allHours = 1<<24 - 1

// coversWholeDays reports whether each window lasts until the next one of its day opens.
func (w *Window) coversWholeDays() bool {
	if w.schedule.Hour&allHours != allHours {
		return false
	}
	var gap time.Duration
	for minute := range 120 {
		gap += time.Minute
		if gap > w.duration {
			return false
		}
		if w.schedule.Minute&(1<<(minute%60)) != 0 {
			gap = 0
		}
	}
	return true
}

// lastOfDay moves an opening of an hourly schedule to the last one of its day, unless the clocks change first.
func (w *Window) lastOfDay(start time.Time) time.Time {
	local := start.In(w.zone)
	lastMinute := bits.Len64(w.schedule.Minute&(1<<60-1)) - 1
	late := start.Add(time.Duration(23-local.Hour())*time.Hour + time.Duration(lastMinute-local.Minute())*time.Minute)
	if w.offsetAt(late) != w.offsetAt(start) {
		return start
	}
	return late
}

// startAfter is the first opening after t, or zero. As in cron, a time of day
// that the clocks skip comes when they jump, and one that they repeat comes
// once; a schedule for every hour just follows the clock.
func (w *Window) startAfter(t time.Time) time.Time {
	hourly := w.schedule.Hour&allHours == allHours
	for within := t; ; {
		offset := w.offsetAt(within)
		wall := w.schedule.Next(t.UTC().Add(offset))
		if wall.IsZero() {
			return wall
		}
		start := wall.Add(-offset)
		from, until := within.In(w.zone).ZoneBounds()
		if !until.IsZero() && !until.After(within) {
			// ZoneBounds ends a leap year one day early, where zones follow a rule.
			until = until.Add(24 * time.Hour)
		}
		switch {
		case !until.IsZero() && !start.Before(until):
			if !hourly && start.Before(until.Add(w.offsetAt(until)-offset)) {
				return until.UTC()
			}
			t, within = until.Add(-time.Nanosecond), until
		case !hourly && !from.IsZero() && start.Before(from.Add(w.offsetAt(from.Add(-time.Second))-offset)):
			t, within = start, start
		default:
			return start
		}
	}
}

func (w *Window) offsetAt(t time.Time) time.Duration {
	_, seconds := t.In(w.zone).Zone()
	return time.Duration(seconds) * time.Second
}
