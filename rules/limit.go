package rules

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Exceeded reports whether due objects, out of matching ones, are more than the threshold allows.
func (t Threshold) Exceeded(due, matching int) bool {
	if t.Percent {
		// The margin absorbs rounding, so that exactly 0.7% is not above 0.7%.
		return float64(due)*100 > t.Value*float64(matching)*(1+1e-12)
	}
	return float64(due) > t.Value
}

// String is the threshold as a rules file spells it.
func (t Threshold) String() string {
	number := strconv.FormatFloat(t.Value, 'f', -1, 64)
	if t.Percent {
		return number + "%"
	}
	return number
}

func limitSyntax(l *Limit) value {
	return nonEmpty(mapping(func(f *form) {
		f.optional("deletes", "At most this many deletes in each period; the rest wait.", integer(&l.Deletes, 1, math.MaxInt32))
		f.optional("writes", "At most this many changes to objects in each period; the rest wait.", integer(&l.Writes, 1, math.MaxInt32))
		f.optional("per", "The period.", positiveDuration(&l.Per))
		f.optional("haltAbove", `Halt when more than this number, or "P%", of the matching objects are due.`, pointer(&l.HaltAbove, thresholdSyntax))
		f.optional("within", "haltAbove also counts what falls due in this time, and what was deleted in it.", positiveDuration(&l.Within))
		f.needs("deletes", "per")
		f.needs("writes", "per")
		f.needs("within", "haltAbove")
		f.check(func(p *parser, n *yaml.Node) {
			if f.has("per") && !f.has("deletes") && !f.has("writes") {
				p.Errorf(child(n, "per"), "per needs deletes or writes")
			}
		})
	}))
}

// checkLimit warns of a limit that bounds less than it seems to.
func (r review) checkLimit(actions *yaml.Node) {
	timed := r.rule.For > 0 || slices.ContainsFunc(r.rule.AllActions(), func(a *Action) bool { return a.Effects().timed })
	switch limit := r.rule.Limit; {
	case !r.rule.Removes() && (limit.Deletes > 0 || limit.HaltAbove != nil):
		r.Warnf(actions, "limit bounds deletes, and no action deletes")
	case timed && limit.HaltAbove != nil && limit.Within == 0:
		r.Warnf(actions, "haltAbove misses objects that fall due seconds apart: add limit.within, such as `within: 1h`")
	}
}

var thresholdPattern = regexp.MustCompile(`^(0|[1-9][0-9]{0,8}|100%|[1-9]?[0-9](\.[0-9]+)?%)$`)

func thresholdSyntax(t *Threshold) value {
	schema := jsonSchema{"type": []string{"integer", "string"}, "minimum": 0, "pattern": thresholdPattern.String()}
	return parsed(schema, func(text string) (err error) {
		if !thresholdPattern.MatchString(text) {
			return fmt.Errorf("%s is neither a whole number nor a share from 0%% to 100%%", quoted(text))
		}
		text, t.Percent = strings.CutSuffix(text, "%")
		t.Value, err = strconv.ParseFloat(text, 64)
		return err
	})
}
