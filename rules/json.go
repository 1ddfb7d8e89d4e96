package rules

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// yamlEscapes rewrites the two escapes of valid JSON that the YAML parser lacks: \/ and surrogate pairs.
func yamlEscapes(text string) string {
	var rewritten strings.Builder
	for {
		before, escaped, found := strings.Cut(text, `\`)
		rewritten.WriteString(before)
		if !found {
			return rewritten.String()
		}
		const pair = len(`ud83e\uddf9`)
		if r := surrogatePair(escaped); r != unicode.ReplacementChar {
			fmt.Fprintf(&rewritten, `\U%08X`, r)
			text = escaped[pair:]
			continue
		}
		if escaped[0] != '/' {
			rewritten.WriteByte('\\')
		}
		rewritten.WriteByte(escaped[0])
		text = escaped[1:]
	}
}

// surrogatePair decodes what follows a backslash in valid JSON, or returns U+FFFD.
func surrogatePair(escaped string) rune {
	if escaped[0] != 'u' || !strings.HasPrefix(escaped[5:], `\u`) {
		return unicode.ReplacementChar
	}
	high, _ := strconv.ParseUint(escaped[1:5], 16, 16)
	low, _ := strconv.ParseUint(escaped[7:11], 16, 16)
	return utf16.DecodeRune(rune(high), rune(low))
}
