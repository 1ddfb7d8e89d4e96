package expr

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/kubetend/tend/rules/suggest"
)

// never is later than any expiry that can be written.
var never = time.Date(1_000_000, 1, 1, 0, 0, 0, 0, time.UTC)

// expiry is the latest of the named markers' expiries.
func expiry(ev *Eval, args operands) ref.Val {
	object, isMap := asObject(ev, args[0])
	names, isList := args[1].(traits.Lister)
	if !isMap || !isList {
		return wrongTypes("expiry", args)
	}
	if listLength(names) == 0 {
		return types.WrapErr(errNoMarkers)
	}
	metadata, _ := object["metadata"].(map[string]any)
	isSubject := reflect.ValueOf(object).Pointer() == reflect.ValueOf(ev.in.Object).Pointer()
	var expiries []time.Time
	// doubts are the near misses that may be meant to put the expiry off.
	var doubts []string
	for i := range listLength(names) {
		ev.meter.spend(1)
		name, _ := names.Get(types.Int(i)).(types.String)
		marker, err := findMarker(string(name))
		if err != nil {
			return types.WrapErr(err)
		}
		if !marker.appearsIn(metadata) {
			continue
		}
		misses := marker.nearMisses(metadata)
		if isSubject {
			ev.remembered().warn(misses)
		}
		own, err := marker.expiries(metadata)
		if err != nil {
			return types.WrapErr(err)
		}
		if len(own) > 0 {
			expiries = append(expiries, slices.MinFunc(own, time.Time.Compare))
			misses = slices.DeleteFunc(misses, func(miss string) bool { return !strings.HasSuffix(miss, refreshedAt) })
		}
		doubts = append(doubts, misses...)
	}
	if len(expiries) == 0 || slices.Contains(expiries, never) {
		return types.OptionalNone
	}
	if len(doubts) > 0 {
		return types.NewErr("%s; it may be meant to keep the object longer, so mend or remove it", slices.Min(doubts))
	}
	return types.OptionalOf(types.Timestamp{Time: slices.MaxFunc(expiries, time.Time.Compare).UTC()})
}

var sections = [...]string{"annotations", "labels"}

// appearsIn is the quick way out for the many objects that carry nothing like this marker.
func (m *marker) appearsIn(metadata map[string]any) bool {
	for _, section := range sections {
		values, _ := metadata[section].(map[string]any)
		for key := range values {
			if strings.HasPrefix(key, m.prefix) {
				return true
			}
		}
	}
	return false
}

// expiries has one entry for each key of the marker that sets an expiry.
func (m *marker) expiries(metadata map[string]any) ([]time.Time, error) {
	values, _ := metadata[m.section].(map[string]any)
	var all []time.Time
	var refreshed *time.Time
	// Backwards, so that refreshed-at comes before the ttl that counts from it.
	for _, key := range slices.Backward(m.keys()) {
		value, present := values[key]
		if !present {
			continue
		}
		var t time.Time
		var err error
		text, isString := value.(string)
		switch name := strings.TrimPrefix(key, m.prefix); {
		case !isString:
			err = errors.New("the value is not a string")
		case name == refreshedAt:
			t, err = parseTimestamp(text)
			refreshed = &t
		case name == "expires":
			t, err = m.expires(text)
			all = append(all, t)
		default:
			t, err = m.endOfTTL(text, refreshed, metadata)
			all = append(all, t)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", singular(m.section), key, err)
		}
	}
	return all, nil
}

func (m *marker) endOfTTL(value string, refreshed *time.Time, metadata map[string]any) (time.Time, error) {
	life, err := m.ttl(value)
	switch {
	case err != nil:
		return time.Time{}, err
	case life.forever:
		return never, nil
	case life.until != nil:
		return *life.until, nil
	case refreshed != nil:
		return refreshed.Add(life.after), nil
	}
	text, _ := metadata["creationTimestamp"].(string)
	created, err := parseTimestamp(text)
	if err != nil {
		return time.Time{}, errors.New("the object has no creation time to count from")
	}
	return created.Add(life.after), nil
}

func (m *marker) nearMisses(metadata map[string]any) (warnings []string) {
	keys := m.keys()
	for _, section := range sections {
		values, _ := metadata[section].(map[string]any)
		for key := range values {
			if !strings.HasPrefix(key, m.prefix) || section == m.section && slices.Contains(keys, key) {
				continue
			}
			if meant := suggest.Within(2, key, keys); meant != "" {
				warnings = append(warnings, fmt.Sprintf("the %s %s sets no expiry: the %s marker reads the %s %s",
					singular(section), key, m.name, singular(m.section), meant))
			}
		}
	}
	return warnings
}

func singular(section string) string { return strings.TrimSuffix(section, "s") }

func (m *memo) warn(warnings []string) {
	if len(warnings) > 0 {
		m.warnings = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.warnings, warnings))))
	}
}

// Warnings are the near misses that expiry() has seen on the object, sorted.
func (ev *Eval) Warnings() []string {
	if ev.memo == nil {
		return nil
	}
	return ev.memo.warnings
}
