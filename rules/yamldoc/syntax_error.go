package yamldoc

import (
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"
)

var (
	// keyAndValue splits a line before the value of its first key.
	keyAndValue = regexp.MustCompile(`^(\s*(?:- +)*[\w./-]+: +)(\S.*)$`)
	// starStartsValue finds an element of a list that begins with "*".
	starStartsValue = regexp.MustCompile(`(^\s*- +|[\[,:] *)\*`)
	// negationStartsValue finds a "!" where YAML expects a tag.
	negationStartsValue = regexp.MustCompile(`(^[\s-]*|[\[,:] *)!`)
	// looksLikeSyntax finds what YAML takes for its own in an unquoted expression.
	looksLikeSyntax = regexp.MustCompile("^[!*&%@`]|^[^{\\['\"].*:( |$)|^'[^']*' *[^ #']|^\"[^\"]*\" *[^ #]|^[{\\[].*(\\$\\{|[\\w)][(\\[]|\\?|[}\\]] *[.\\[=!])")
)

// QuoteIt is the advice for a value that YAML takes for something else.
const QuoteIt = "quote it, or put it on a line of its own below >-"

// syntaxError says where the YAML parser refused the text, why, and how to mend it.
func (f *File) syntaxError(err error) (number, column int, message string) {
	number, message = SplitError(err)
	if strings.Contains(message, "exceeded max depth") {
		return max(1, number), 1, tooDeep
	}
	number = f.failingLine(err, max(1, number))
	line := f.line(number)
	indent := len(line) - len(strings.TrimLeft(line, " \t"))
	column = indent + 1
	message = "invalid YAML: " + message
	switch parts := keyAndValue.FindStringSubmatch(line); {
	case strings.Contains(line[:indent], "\t"):
		message += "; indent with spaces, not tabs"
	case strings.ContainsRune(line, '\u00a0'):
		message += "; this line has a no-break space (U+00A0), which is no space to YAML"
	case strings.ContainsRune(f.line(number-1), '\u00a0'):
		message += "; the line above has a no-break space (U+00A0), which is no space to YAML"
	case strings.HasPrefix(line[indent:], "```"):
		message += "; remove the Markdown fence"
	case strings.HasPrefix(line[indent:], "//"), strings.HasPrefix(strings.TrimSpace(f.line(number-1)), "//"):
		message += `; a comment starts with "#", not "//"`
	case strings.Contains(line, "{{ "), strings.Contains(line, "{{-"):
		message += "; if this is a Helm template, render it first"
	case strings.Contains(message, "unknown escape"):
		message += `; between double quotes, write a backslash as \\`
	case parts != nil && looksLikeSyntax.MatchString(parts[2]):
		column = utf8.RuneCountInString(parts[1]) + 1
		message += "; YAML takes part of this value for syntax: " + QuoteIt
	case starStartsValue.MatchString(line):
		message += `; YAML takes a leading "*" for an alias, so if this is a glob, quote it`
	case negationStartsValue.MatchString(line), strings.Contains(line, "${"), strings.Contains(line, " ? "):
		message += "; if this is an expression, " + QuoteIt
	}
	return number, column, message
}

// failingLine finds the first line at which parsing fails with err. The
// parser itself names the start of the enclosing block, which may be far above.
func (f *File) failingLine(err error, reported int) int {
	const worthSearching = 128 << 10
	if len(f.text) > worthSearching || reported >= len(f.starts) {
		return min(reported, len(f.starts))
	}
	return reported + sort.Search(len(f.starts)-reported, func(i int) bool {
		_, partial := Parse(strings.NewReader(f.text[:f.starts[reported+i]]))
		return partial != nil && partial.Error() == err.Error()
	})
}
