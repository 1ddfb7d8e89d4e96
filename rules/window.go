package rules

import (
	"errors"
	"fmt"
	"strings"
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
	// last saves working out the same answer for every object.
	last atomic.Pointer[windowSpan]
}

type windowSpan struct {
	from, until time.Time
	open        bool
}

// At reports whether the window is open at now, and when that next changes.
// Windows that touch or overlap count as one; if they go on for years, next is
// a time at which to ask again.
func (w *Window) At(now time.Time) (open bool, next time.Time) {
	if last := w.last.Load(); last != nil && !now.Before(last.from) && now.Before(last.until) {
		return last.open, last.until
	}
	start := w.startAfter(now.Add(-w.duration))
	next = start
	if open = !start.IsZero() && !start.After(now); open {
		next = w.closing(start)
	}
	w.last.Store(&windowSpan{from: now, until: next, open: open})
	return open, next
}

// closing follows the windows that overlap the one opening at start, to their end.
func (w *Window) closing(start time.Time) time.Time {
	const maxOverlaps = 20_000
	for range maxOverlaps {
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

// startAfter is the first opening after t, or zero. As in cron, a time of day
// that the clocks skip comes when they jump, and one that they repeat comes
// once; a schedule for every hour just follows the clock.
func (w *Window) startAfter(t time.Time) time.Time {
	const allHours = 1<<24 - 1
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

func windowSyntax(w *Window) value {
	w.zone = time.UTC
	text := jsonSchema{"type": "string", "minLength": 1}
	return mapping(func(f *form) {
		f.required("cron", "When each window opens: minute, hour, day of month, month, day of week.", parsed(text, w.setSchedule))
		f.required("duration", "How long it stays open.", positiveDuration(&w.duration))
		f.optional("timeZone", "An IANA name such as Europe/Berlin. Default: UTC.", parsed(text, w.setZone))
	})
}

func (w *Window) setSchedule(spec string) error {
	if strings.Contains(spec, "TZ=") {
		return errors.New("the time zone goes in timeZone")
	}
	schedule, err := cron.ParseStandard(strings.TrimSpace(spec))
	if err != nil {
		return fmt.Errorf(`%w (the fields are minute, hour, day of month, month and day of week, as in "0 22 * * MON-FRI")`, err)
	}
	var calendar bool
	if w.schedule, calendar = schedule.(*cron.SpecSchedule); !calendar {
		return errors.New("@every has no fixed start; give times of day")
	}
	w.schedule.Location = time.UTC
	if w.schedule.Next(time.Unix(0, 0)).IsZero() {
		return fmt.Errorf("%s names a day that never comes", quoted(spec))
	}
	return nil
}

func (w *Window) setZone(name string) error {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return fmt.Errorf("unknown time zone %s: use an IANA name such as Europe/Berlin", quoted(name))
	}
	w.zone = zone
	return nil
}
