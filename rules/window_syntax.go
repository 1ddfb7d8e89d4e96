package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/robfig/cron/v3"
	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

// maxComputedWindows bounds how many schedules a rule remembers.
const maxComputedWindows = 1024

// computedField is a field of a window that has ${} in it.
type computedField struct {
	name     string
	position Position
	template *expr.Template
	set      func(*Window, string) error
}

// computedWindow is the part of a Window that depends on the object.
type computedWindow struct {
	fields []computedField
	// mu guards known, which lets objects with the same schedule share the work of At.
	mu    sync.Mutex
	known map[[3]string]*Window
}

// For returns the window of the object that ev evaluates. A window with ${} in it is never open itself.
func (w *Window) For(ev *expr.Eval) (*Window, error) {
	c := w.computed
	if c == nil {
		return w, nil
	}
	var texts [3]string
	for i, field := range c.fields {
		var err error
		if texts[i], err = ev.String(field.template, nil); err != nil {
			return nil, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.known[texts]; known != nil {
		return known, nil
	}
	own := &Window{schedule: w.schedule, zone: w.zone, duration: w.duration, outside: w.outside}
	for i, field := range c.fields {
		if err := field.set(own, strings.TrimSpace(texts[i])); err != nil {
			return nil, fmt.Errorf("%s: window.%s: %w", field.position, field.name, field.template.Secrecy(ev.Exposure()).Withhold(err))
		}
	}
	if c.known == nil || len(c.known) == maxComputedWindows {
		c.known = map[[3]string]*Window{}
	}
	c.known[texts] = own
	return own, nil
}

func windowSyntax(w *Window) value {
	w.zone = time.UTC
	text := func(set func(*Window, string) error) value {
		return w.orComputed(parsed(jsonSchema{"type": "string", "minLength": 1}, func(text string) error { return set(w, text) }), set)
	}
	return mapping(func(f *form) {
		f.required("cron", "When each window opens: minute, hour, day of month, month, day of week.", text((*Window).setSchedule))
		f.required("duration", "How long it stays open.", w.orComputed(positiveDuration(&w.duration), (*Window).setDuration))
		f.optional("timeZone", "An IANA name such as Europe/Berlin. Default: UTC.", text((*Window).setZone))
		f.optional("outside", "With true, the rule acts at all other times.", boolean(&w.outside))
	})
}

// orComputed reads a field as fixed, unless it has ${} in it.
func (w *Window) orComputed(fixed value, set func(*Window, string) error) value {
	return value{
		schema: func() jsonSchema { return jsonSchema{"anyOf": []jsonSchema{fixed.schema(), computedSchema()}} },
		read: func(p *parser, n *yaml.Node) {
			if !strings.Contains(n.Value, "${") {
				fixed.read(p, n)
				return
			}
			field := computedField{name: p.field, position: p.Position(n), template: p.compileText(n), set: set}
			if field.template.Reads().Now {
				p.Errorf(n, "a window cannot depend on now: test the time in when")
			}
			w.computed = cmp.Or(w.computed, &computedWindow{})
			w.computed.fields = append(w.computed.fields, field)
		},
	}
}

func (w *Window) setDuration(text string) (err error) {
	if w.duration, err = expr.ParseDuration(text); err == nil && w.duration <= 0 {
		return errors.New("must be more than zero")
	}
	return err
}

func (w *Window) setSchedule(spec string) error {
	if strings.Contains(spec, "TZ=") {
		return errors.New("the time zone goes in timeZone")
	}
	fields := strings.Fields(spec)
	if len(fields) == 5 {
		fields[4] = plainWeekdays(fields[4])
	}
	schedule, err := cron.ParseStandard(strings.Join(fields, " "))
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

// plainWeekdays spells out what the cron library refuses: 7 for Sunday, and ranges that pass Saturday.
func plainWeekdays(field string) string {
	terms := strings.Split(field, ",")
	for i, term := range terms {
		span, stepText, stepped := strings.Cut(term, "/")
		from, to, ranged := strings.Cut(span, "-")
		first, last, step := weekday(from), weekday(from), 1
		if ranged {
			last = weekday(to)
		}
		if stepped {
			step, _ = strconv.Atoi(stepText) // The library words the error.
		}
		if first < 0 || last < 0 || step < 1 || step > 7 || stepped && !ranged || first <= last && last < 7 {
			continue
		}
		if last < first {
			last += 7
		}
		var days []string
		for day := first; day <= last; day += step {
			days = append(days, strconv.Itoa(day%7))
		}
		terms[i] = strings.Join(days, ",")
	}
	return strings.Join(terms, ",")
}

// weekday is from 0 to 7, or -1.
func weekday(name string) int {
	if len(name) == 1 {
		return strings.Index("01234567", name)
	}
	return slices.Index([]string{"SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"}, strings.ToUpper(name))
}

func (w *Window) setZone(name string) error {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" || name == "" {
		return fmt.Errorf("unknown time zone %s: use an IANA name such as Europe/Berlin", quoted(name))
	}
	w.zone = zone
	return nil
}
