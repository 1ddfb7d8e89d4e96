package expr

import (
	"strings"
	"unicode"
)

// piece is a run of literal text, or the CEL inside one ${}.
type piece struct {
	text   string
	isCode bool
	offset int
}

func splitTemplate(text string) ([]piece, *CompileError) {
	var pieces []piece
	var literal strings.Builder
	flush := func() {
		if literal.Len() > 0 {
			pieces = append(pieces, piece{text: literal.String()})
			literal.Reset()
		}
	}
	for i := 0; i < len(text); {
		switch {
		case strings.HasPrefix(text[i:], "$${"):
			literal.WriteString("${")
			i += len("$${")
		case strings.HasPrefix(text[i:], "${"):
			end := closing(text, i+1, '}')
			if end < 0 {
				return pieces, &CompileError{i, "this ${ is never closed; write $${ for a literal ${"}
			}
			flush()
			pieces = append(pieces, piece{text: text[i+2 : end], isCode: true, offset: i + 2})
			i = end + 1
		default:
			literal.WriteByte(text[i])
			i++
		}
	}
	flush()
	return pieces, nil
}

// LongestExpression is the length in bytes of the longest ${} of a text. It compiles nothing.
func LongestExpression(text string) (length int) {
	pieces, _ := splitTemplate(text) // Those before a fault count.
	for _, p := range pieces {
		if p.isCode {
			length = max(length, len(p.text))
		}
	}
	return length
}

// Sole returns the CEL of a text that is one ${} and nothing else, and any other text as it is.
func Sole(text string) (code string, ok bool) {
	code, offset := unwrap(text)
	return code, offset > 0
}

// unwrap takes the CEL out of a source that is one ${}.
func unwrap(source string) (code string, offset int) {
	trimmed := strings.TrimSpace(source)
	if strings.HasPrefix(trimmed, "${") && closing(trimmed, 1, '}') == len(trimmed)-1 {
		return trimmed[2 : len(trimmed)-1], leadingSpace(source) + 2
	}
	return source, 0
}

func leadingSpace(text string) int {
	return len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))
}

// closing finds the bracket that closes the one at start, or returns -1.
func closing(code string, start int, closer byte) int {
	depth := 0
	for i := start; i < len(code); i = skip(code, i) {
		switch code[i] {
		case code[start]:
			depth++
		case closer:
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

func indexOutsideStrings(code, word string) int {
	for i := 0; i < len(code); i = skip(code, i) {
		if strings.HasPrefix(code[i:], word) {
			return i
		}
	}
	return -1
}

func blankComments(code string) string {
	var kept strings.Builder
	for i := 0; i < len(code); {
		next := skip(code, i)
		if !strings.HasPrefix(code[i:], "//") {
			kept.WriteString(code[i:next])
		}
		i = next
	}
	return kept.String()
}

// skip steps over the CEL string, the comment or the single byte at i.
func skip(code string, i int) int {
	if strings.HasPrefix(code[i:], "//") {
		if end := strings.IndexByte(code[i:], '\n'); end >= 0 {
			return i + end
		}
		return len(code)
	}
	if code[i] != '\'' && code[i] != '"' {
		return i + 1
	}
	quote := code[i : i+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(code[i:], triple) {
		quote = triple
	}
	raw := i > 0 && (code[i-1] == 'r' || code[i-1] == 'R')
	for i += len(quote); i < len(code); i++ {
		if strings.HasPrefix(code[i:], quote) {
			return i + len(quote)
		}
		if code[i] == '\\' && !raw {
			i++
		}
	}
	return len(code)
}

// Unfinished reports whether a text ends inside a CEL string or a bracket.
func Unfinished(text string) bool {
	depth, i, padded := 0, 0, text+" "
	for ; i < len(text); i++ {
		switch text[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		case '\'', '"':
			i = skip(padded, i) - 1 // A string that is left open takes the blank too.
		}
	}
	return depth > 0 || i > len(text)
}

// Compact drops a ${} around source, and the blanks that mean nothing in it.
// Stored hashes are made of its result, which must therefore never change.
func Compact(source string) string {
	source, _ = Sole(source)
	source = strings.TrimSpace(source)
	var compact []byte
	i := 0
	// Line breaks matter after a comment.
	for i < len(source) && !strings.HasPrefix(source[i:], "//") {
		next := skip(source, i)
		if strings.IndexByte(" \t\n", source[i]) < 0 {
			compact = append(compact, source[i:next]...)
		} else if len(compact) > 0 && isWordByte(compact[len(compact)-1]) && isWordByte(source[next]) {
			compact = append(compact, ' ')
		}
		i = next
	}
	return string(compact) + source[i:]
}

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
