package yamldoc

import (
	"encoding/json"
	"fmt"
	"regexp"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// File is one YAML text, and maps the parser's lines and columns back to it.
type File struct {
	name, text string
	// JSON is set if the text is valid JSON.
	JSON bool
	// order is the place of the file's source among all sources.
	order int
	// starts has the offset of each line.
	starts []int32
	// outer has this text as a literal block that begins after outerLine.
	outer     *File
	outerLine int
	// last makes look-ups in document order linear, even on one long line of JSON.
	last struct{ line, column, offset int }
}

// A byte order mark starts a line where files were concatenated.
var lineEnds = strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")

// lineBreaks are what the YAML parser counts lines by.
const lineBreaks = "\n\u0085\u2028\u2029"

func newFile(name, text string, order int) *File {
	f := &File{name: name, text: lineEnds.Replace(text), order: order}
	f.JSON = json.Valid([]byte(f.text))
	if f.JSON {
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

func (f *File) line(number int) string {
	switch {
	case number < 1 || number > len(f.starts):
		return ""
	case number == len(f.starts):
		return f.text[f.starts[number-1]:]
	}
	return strings.TrimRight(f.text[f.starts[number-1]:f.starts[number]], lineBreaks)
}

// Locate gives the position that the user sees for a line and column of f, and the line there.
func (f *File) Locate(line, column int) (Position, string) {
	if f.outer == nil {
		return Position{File: f.name, Line: line, Column: column}, f.line(line)
	}
	indent := max(0, len(f.outer.line(f.outerLine+line))-len(f.line(line)))
	return f.outer.Locate(f.outerLine+line, column+indent)
}

// offset is where n starts in the text.
func (f *File) offset(n *yaml.Node) int {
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

// Written is the text from n on, past its anchor if it has one.
func (f *File) Written(n *yaml.Node) string {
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

// CommentAfter is the comment that ends an unquoted scalar of one line, with its "#".
func (f *File) CommentAfter(n *yaml.Node) string {
	rest, ok := strings.CutPrefix(f.Written(n), n.Value)
	rest = strings.TrimLeft(rest, " \t")
	if !ok || n.Style != 0 || !strings.HasPrefix(rest, "#") {
		return ""
	}
	comment, _, _ := strings.Cut(rest, "\n")
	return comment
}

// Within finds the line and column of a byte of a scalar's value. Folding and
// quoting change only blanks and add characters, so it follows those that are not blank.
func (f *File) Within(n *yaml.Node, offset int) (line, column int) {
	if n.Style&derived != 0 {
		return n.Line, n.Column
	}
	rest := f.Written(n)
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
		rest = rest[skip:]
		if i >= offset {
			break
		}
		rest = rest[utf8.RuneLen(r):]
	}
	at := len(f.text) - len(rest)
	line = sort.Search(len(f.starts), func(i int) bool { return int(f.starts[i]) > at })
	return line, 1 + utf8.RuneCountInString(f.text[f.starts[line-1]:at])
}

// jsonEscape matches a surrogate pair, or else the start of any other escape.
var jsonEscape = regexp.MustCompile(`\\(u[dD][89abAB]..\\u[dD][c-fC-F]..|.)`)

// yamlEscapes rewrites the two escapes of valid JSON that the YAML parser lacks: \/ and surrogate pairs.
func yamlEscapes(text string) string {
	return jsonEscape.ReplaceAllStringFunc(text, func(escape string) string {
		var decoded string
		switch {
		case escape == `\/`:
			return "/"
		case len(escape) > len(`\u`) && json.Unmarshal([]byte(`"`+escape+`"`), &decoded) == nil:
			return fmt.Sprintf(`\U%08X`, []rune(decoded)[0])
		}
		return escape
	})
}

// StartsWith reports whether the text begins with prefix.
func (f *File) StartsWith(prefix string) bool { return strings.HasPrefix(f.text, prefix) }
