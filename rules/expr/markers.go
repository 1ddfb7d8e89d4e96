package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/kubetend/tend/rules/suggest"
)

// marker is one tool's way of writing an expiry on an object.
type marker struct {
	name string
	// section is "annotations" or "labels".
	section string
	// prefix starts all of its keys.
	prefix string
	// ttl parses the key PREFIXttl.
	ttl func(value string) (lifetime, error)
	// expires, if set, parses the key PREFIXexpires.
	expires func(value string) (time.Time, error)
	// refreshable is set when PREFIXrefreshed-at replaces the creation time.
	refreshable bool
}

// lifetime ends never, at an instant, or else after a duration.
type lifetime struct {
	forever bool
	until   *time.Time
	after   time.Duration
}

var markers = []marker{
	{name: "tend", section: "annotations", prefix: "kubetend.io/", ttl: tendTTL, expires: tendExpires},
	{name: "kube-janitor", section: "annotations", prefix: "janitor/", ttl: janitorTTL, expires: janitorExpires},
	{name: "kyverno", section: "labels", prefix: "cleanup.kyverno.io/", ttl: kyvernoTTL},
	{name: "k8s-ttl-controller", section: "annotations", prefix: "k8s-ttl-controller.twin.sh/", ttl: durationTTL, refreshable: true},
}

const refreshedAt = "refreshed-at"

var errNoMarkers = errors.New("expiry() needs at least one marker, such as ['tend']")

func findMarker(name string) (*marker, error) {
	var names []string
	for i := range markers {
		if markers[i].name == name {
			return &markers[i], nil
		}
		names = append(names, markers[i].name)
	}
	return nil, fmt.Errorf("unknown expiry marker %q: the markers are %s%s", shorten(name, 80), strings.Join(names, ", "), suggest.DidYouMean(name, names))
}

func (m *marker) keys() []string {
	keys := []string{m.prefix + "ttl"}
	if m.expires != nil {
		keys = append(keys, m.prefix+"expires")
	}
	if m.refreshable {
		keys = append(keys, m.prefix+refreshedAt)
	}
	return keys
}

// fields covers near misses too: any key with the prefix, as a label or as an annotation.
func (m *marker) fields() *Fields {
	fields := &Fields{}
	fields.Add("metadata", "creationTimestamp")
	fields.At("metadata", "labels").Prefixes = []string{m.prefix}
	fields.At("metadata", "annotations").Prefixes = []string{m.prefix}
	return fields
}

func durationTTL(value string) (lifetime, error) {
	d, err := ParseDuration(value)
	if err == nil && strings.HasPrefix(value, "-") {
		err = fmt.Errorf("%q is negative", shorten(value, 80))
	}
	return lifetime{after: d}, err
}

func tendTTL(value string) (lifetime, error) {
	if value == "forever" {
		return lifetime{forever: true}, nil
	}
	return durationTTL(value)
}

func tendExpires(value string) (time.Time, error) {
	if t, ok := parseExactly(value, time.DateOnly); ok {
		return t, nil
	}
	t, err := parseTimestamp(value)
	if err != nil {
		return t, fmt.Errorf("%w, nor a date such as 2026-01-31", err)
	}
	return t, nil
}

var janitorDuration = regexp.MustCompile(`^\d+[smhdw]$`)

func janitorTTL(value string) (lifetime, error) {
	if strings.EqualFold(value, "forever") {
		return lifetime{forever: true}, nil
	}
	if !janitorDuration.MatchString(value) {
		return lifetime{}, fmt.Errorf("%q is neither forever nor one integer with one of s, m, h, d and w", shorten(value, 80))
	}
	d, err := ParseDuration(value)
	return lifetime{after: d, forever: d == 0}, err
}

func janitorExpires(value string) (time.Time, error) {
	t, ok := parseExactly(value, "2006-01-02T15:04:05Z", "2006-01-02T15:04", time.DateOnly)
	if !ok {
		return t, fmt.Errorf("%q is none of YYYY-MM-DDTHH:MM:SSZ, YYYY-MM-DDTHH:MM and YYYY-MM-DD", shorten(value, 80))
	}
	return t, nil
}

func kyvernoTTL(value string) (lifetime, error) {
	if t, ok := parseExactly(value, time.DateOnly, "2006-01-02T150405Z"); ok {
		return lifetime{until: &t}, nil
	}
	life, err := durationTTL(withShortUnits(value))
	switch {
	case err != nil:
		return life, fmt.Errorf("%w, nor YYYY-MM-DD or YYYY-MM-DDTHHMMSSZ", err)
	case strings.Contains(value, ".") && strings.ContainsAny(value, "dw"):
		return life, fmt.Errorf("%q is ambiguous: beside d or w, Kyverno drops what comes before the point", shorten(value, 80))
	}
	return life, nil
}

// kyvernoTerm has the units that Kyverno takes in any case. A lone M is left out: it may mean months.
var kyvernoTerm = regexp.MustCompile(`(\d+)((?i:sec(?:ond)?s?|min(?:ute)?s?|hr|hours?|days?|wk|weeks?|[shdw])|m)`)

// withShortUnits turns 2days into 2d, if all of the value is whole numbers with such units.
func withShortUnits(value string) string {
	if kyvernoTerm.ReplaceAllString(value, "") != "" {
		return value
	}
	var short strings.Builder
	for _, term := range kyvernoTerm.FindAllStringSubmatch(value, -1) {
		short.WriteString(term[1] + strings.ToLower(term[2][:1]))
	}
	return short.String()
}

// parseExactly refuses what time.Parse lets pass, such as a one-digit hour.
func parseExactly(value string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, value); err == nil && t.Format(layout) == value && t.Year() > 0 {
			return t, true
		}
	}
	return time.Time{}, false
}
