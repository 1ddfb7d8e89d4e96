package expr

import (
	"regexp"
	"strings"
)

// Member is GROUP.NAME as it stands in a text.
type Member struct {
	Name string
	// Alone is set if it is all of a ${}, which then is replaced with it.
	Alone bool
}

var memberName = regexp.MustCompile(`^\s*(?:\.\s*([A-Za-z_]\w*)|\[\s*'(\w+)'\s*\]|\[\s*"(\w+)"\s*\])`)

// ReplaceMembers puts other text in the place of each GROUP.NAME in CEL, outside its strings and comments.
// It gives up once the result is too long to compile.
func ReplaceMembers(code, group string, replace func(Member) string) string {
	var result strings.Builder
	// previous is the last byte that is not blank.
	var previous byte
	for i := 0; i < len(code) && result.Len() <= maxSourceBytes; {
		next := skip(code, i)
		for isWordByte(code[i]) && next < len(code) && isWordByte(code[next]) {
			next++
		}
		text := code[i:next]
		if text == group && (previous != '.' && !strings.HasSuffix(code[:i], ".?")) {
			if parts := memberName.FindStringSubmatch(code[next:]); parts != nil {
				text, next = replace(Member{Name: parts[1] + parts[2] + parts[3]}), next+len(parts[0])
			}
		}
		result.WriteString(text)
		if code[next-1] > ' ' {
			previous = code[next-1]
		}
		i = next
	}
	return result.String()
}

// ReplaceTemplateMembers is ReplaceMembers for each ${} of a text.
func ReplaceTemplateMembers(text, group string, replace func(Member) string) string {
	if !strings.Contains(text, group) {
		return text
	}
	var result strings.Builder
	pieces, _ := splitTemplate(text) // A fault is reported when the text is compiled.
	done := 0
	for _, p := range pieces {
		if !p.isCode || !strings.Contains(p.text, group) {
			continue
		}
		result.WriteString(text[done : p.offset-len("${")])
		done = p.offset + len(p.text) + len("}")
		if name, alone := soleMember(p.text, group); alone {
			result.WriteString(replace(Member{Name: name, Alone: true}))
		} else {
			result.WriteString("${" + ReplaceMembers(p.text, group, replace) + "}")
		}
	}
	return result.String() + text[done:]
}

// SoleMember returns NAME if a text is ${GROUP.NAME} and nothing else.
func SoleMember(text, group string) (name string, ok bool) {
	if code, sole := Sole(text); sole {
		return soleMember(code, group)
	}
	return "", false
}

func soleMember(code, group string) (name string, ok bool) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(code), group)
	parts := memberName.FindStringSubmatch(rest)
	if !ok || parts == nil || parts[0] != rest {
		return "", false
	}
	return parts[1] + parts[2] + parts[3], true
}
