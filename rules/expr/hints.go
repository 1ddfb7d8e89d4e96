package expr

import (
	"fmt"
	"regexp"
	"strings"
)

// habits are what people bring from other languages, each with what CEL has instead. $1 is the first group.
var habits = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`\b(?:labels|annotations)\.\??(\w+[./-][\w./-]*\w)(?:[^\w(]|$)`), `a key with '.', '/' or '-' goes in brackets: ['$1']`},
	{regexp.MustCompile(`(?:^|[^\w.])((?:\d+(?:\.\d+)?(?:ms|[smhdw]))+)\b`), `write duration('$1')`},
	{regexp.MustCompile(`(?i)[^.\w](and)\b`), `write && for $1`},
	{regexp.MustCompile(`(?i)[^.\w](or)\b`), `write || for $1`},
	{regexp.MustCompile(`(?i)(?:^|[^.\w])(not)\b`), `write !(...) for $1, and quote the expression if it starts with !`},
	{regexp.MustCompile(`\b(any|some)\s*\(`), `for $1, write LIST.exists(x, CONDITION)`},
	{regexp.MustCompile(`\b(len|length|count)\s*\(`), `for $1, write size(...)`},
}

// renamed has the advice for a name that is not declared.
var renamed = map[string]string{
	"self": "the object is called object", "this": "the object is called object", "obj": "the object is called object",
	"metadata": "write object.metadata", "spec": "write object.spec", "status": "write object.status",
	"True":  "write 'True' for the status of a condition, or true for a boolean",
	"False": "write 'False' for the status of a condition, or false for a boolean",
}

var (
	quotedText = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|//.*`)
	undeclared = regexp.MustCompile(`^undeclared reference to '(\w+)'`)
)

// withHint adds to a syntax error or an unknown name what the author probably meant.
func withHint(code, message string) string {
	name := undeclared.FindStringSubmatch(message)
	if name == nil && !strings.HasPrefix(message, "Syntax error") {
		return message
	}
	if name != nil && renamed[name[1]] != "" {
		return message + "; " + renamed[name[1]]
	}
	code = quotedText.ReplaceAllString(code, "''")
	for _, habit := range habits {
		if match := habit.pattern.FindStringSubmatch(code); match != nil {
			return message + "; " + strings.ReplaceAll(habit.advice, "$1", shorten(match[1], 80))
		}
	}
	return message
}

var plainKey = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// missingKey words "no such key" for a key that the expression spells out; otherwise it returns nil.
func (e *Expr) missingKey(message string, nearFields map[string]string) error {
	key, is := strings.CutPrefix(message, "no such key: ")
	if !is {
		return nil
	}
	spelt, where, holder, near := false, "", "", ""
	for _, use := range e.uses {
		if use.Field == nil || use.Key() != key || use.Guarded {
			continue
		}
		if spelt && use.Holder() != holder {
			// Evaluation does not say which of the two it was.
			where, holder, near = e.where, "", ""
			break
		}
		if !spelt {
			spelt, where, holder = true, e.where, use.Holder()
			if use.At.Line > 0 {
				where = fmt.Sprintf("%s:%d:%d", use.At.File, use.At.Line, use.At.Column)
			}
			near = nearFields[use.Field.Path()]
		}
	}
	if !spelt {
		return nil
	}
	if where != "" {
		message = where + ": " + message
	}
	if holder != "" {
		message += " in " + holder
	}
	optional := ".?" + key
	if !plainKey.MatchString(key) {
		optional = "[?'" + key + "']"
	}
	if near != "" {
		message += fmt.Sprintf("; did you mean %q? If", near)
	} else {
		message += "; if"
	}
	return &evalError{error: fmt.Errorf("%s it may be missing, write %s.orValue(DEFAULT)", message, optional)}
}
