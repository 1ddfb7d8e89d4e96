package rules

import (
	"encoding/json"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// file is one YAML text, and maps the parser's lines and columns back to it.
type file struct {
	name, text string
	isJSON     bool
	// order is the place of the file's source among all sources.
	order int
	// starts has the offset of each line.
	starts []int32
	// outer holds this text as a literal block that begins after outerLine.
	outer     *file
	outerLine int
	// last makes look-ups in document order linear, even on one long line of JSON.
	last struct{ line, column, offset int }
}

// A byte order mark starts a line where files were concatenated.
var lineEnds = strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")

// lineBreaks are what the YAML parser counts lines by.
const lineBreaks = "\n\u0085\u2028\u2029"

func newFile(name, text string, order int) *file {
	f := &file{name: name, text: lineEnds.Replace(text), order: order}
	if f.isJSON = json.Valid([]byte(f.text)); f.isJSON {
		f.text = yamlEscapes(f.text)
	}
	f.starts = make([]int32, 1, strings.Count(f.text, "\n")+1)
	for i, r := range f.text {
		if r == '\n' || r >= utf8.RuneSelf && strings.ContainsRune(lineBreaks, r) {
			f.starts = append(f.starts, int32(i+utf8.RuneLen(r)))
		}
	}
	return f
}

// embedded is the text of a scalar of f, such as a ConfigMap's value, as a file of its own.
func (f *file) embedded(key string, n *yaml.Node) *file {
	inner := newFile(f.name+"["+key+"]", strings.TrimPrefix(n.Value, "\ufeff"), f.order)
	// Only a literal block keeps its lines. Positions in any other count from the start of the value.
	if n.Style&yaml.LiteralStyle != 0 {
		inner.outer, inner.outerLine = f, n.Line
	}
	return inner
}

func (f *file) line(number int) string {
	switch {
	case number < 1 || number > len(f.starts):
		return ""
	case number == len(f.starts):
		return f.text[f.starts[number-1]:]
	}
	return strings.TrimRight(f.text[f.starts[number-1]:f.starts[number]], lineBreaks)
}

// locate gives the position that the user sees for a line and column of f, and the line there.
func (f *file) locate(line, column int) (Position, string) {
	if f.outer == nil {
		return Position{File: f.name, Line: line, Column: column}, f.line(line)
	}
	indent := max(0, len(f.outer.line(f.outerLine+line))-len(f.line(line)))
	return f.outer.locate(f.outerLine+line, column+indent)
}

// offset is where n starts in the text.
func (f *file) offset(n *yaml.Node) int {
	if n.Line < 1 || n.Line > len(f.starts) {
		return len(f.text)
	}
	at := &f.last
	if at.line != n.Line {
		at.line, at.column, at.offset = n.Line, 1, int(f.starts[n.Line-1])
	}
	for ; at.column < n.Column && at.offset < len(f.text); at.column++ {
		_, size := utf8.DecodeRuneInString(f.text[at.offset:])
		at.offset += size
	}
	for ; at.column > max(1, n.Column); at.column-- {
		_, size := utf8.DecodeLastRuneInString(f.text[:at.offset])
		at.offset -= size
	}
	return at.offset
}

// written is the text from n on, past its anchor if it has one.
func (f *file) written(n *yaml.Node) string {
	text := f.text[f.offset(n):]
	if rest, ok := strings.CutPrefix(text, "&"+n.Anchor); ok && n.Anchor != "" {
		text = strings.TrimLeft(rest, " \t"+lineBreaks)
		for strings.HasPrefix(text, "#") {
			_, text, _ = strings.Cut(text, "\n")
			text = strings.TrimLeft(text, " \t"+lineBreaks)
		}
	}
	return text
}

// commentAfter is the comment that ends an unquoted scalar of one line, with its "#".
func (f *file) commentAfter(n *yaml.Node) string {
	rest, ok := strings.CutPrefix(f.written(n), n.Value)
	if rest = strings.TrimLeft(rest, " \t"); !ok || n.Style != 0 || !strings.HasPrefix(rest, "#") {
		return ""
	}
	comment, _, _ := strings.Cut(rest, "\n")
	return comment
}

// within finds the line and column of a byte of a scalar's value. Folding and
// quoting change only blanks and add characters, so it follows those that are not blank.
func (f *file) within(n *yaml.Node, offset int) (line, column int) {
	rest := f.written(n)
	switch {
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		_, rest, _ = strings.Cut(rest, "\n")
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && rest != "":
		rest = rest[1:]
	}
	for i, r := range n.Value {
		if unicode.IsSpace(r) {
			continue
		}
		skip := strings.IndexRune(rest[:min(len(rest), 256)], r)
		if skip < 0 {
			return n.Line, n.Column
		}
		if rest = rest[skip:]; i >= offset {
			break
		}
		rest = rest[utf8.RuneLen(r):]
	}
	at := len(f.text) - len(rest)
	line = sort.Search(len(f.starts), func(i int) bool { return int(f.starts[i]) > at })
	return line, 1 + utf8.RuneCountInString(f.text[f.starts[line-1]:at])
}
