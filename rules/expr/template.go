package expr

import (
	"regexp"
	"slices"
	"strings"
)

// Template is a JSON value with ${} in its strings. It is safe for concurrent
// use. A nil *Template reads nothing and renders as null.
type Template struct {
	kind     templateKind
	literal  any
	parts    []part
	elements []*Template
	entries  []Entry
	// taint is all that its expressions give.
	taint taint
}

type templateKind int

const (
	literalTemplate templateKind = iota
	textTemplate
	listTemplate
	mapTemplate
)

// part is an expression, the name of a secret, or else literal text.
type part struct {
	expr   *Expr
	secret string
	text   string
}

// Entry is one key and value of a map.
type Entry struct{ Key, Value *Template }

var (
	secretCall = regexp.MustCompile(`^\s*secret\s*\(\s*(?:'([^']*)'|"([^"]*)")\s*\)\s*$`)
	secretName = regexp.MustCompile(`^\.?[\w-][\w.-]*$`)
)

// CompileText compiles one string. Evaluation errors start with where. Its error is a *CompileError.
func CompileText(text string, scope Scope, where string) (*Template, error) {
	pieces, err := splitTemplate(text)
	switch {
	case err != nil:
		return nil, err
	case len(pieces) == 0:
		return Literal(""), nil
	case len(pieces) == 1 && !pieces[0].isCode:
		return Literal(pieces[0].text), nil
	}
	t := &Template{kind: textTemplate}
	for _, piece := range pieces {
		compiled, err := compilePiece(piece, scope, where)
		if err != nil {
			return nil, err.shifted(piece.offset)
		}
		if compiled.expr != nil {
			compiled.expr.shiftUses(piece.offset)
			t.taint = t.taint.with(taintOf(compiled.expr.flow))
		}
		t.parts = append(t.parts, compiled)
	}
	return t, nil
}

func compilePiece(p piece, scope Scope, where string) (part, *CompileError) {
	if !p.isCode {
		return part{text: p.text}, nil
	}
	if match := secretCall.FindStringSubmatch(p.text); match != nil && scope.Secrets {
		name := match[1] + match[2]
		if !secretName.MatchString(name) {
			return part{}, &CompileError{strings.IndexAny(p.text, `'"`), "the name of a secret is a file name of letters, digits, '-', '_' and '.'"}
		}
		return part{secret: name}, nil
	}
	e, err := compile(p.text, scope, Any, where)
	return part{expr: e}, err
}

// Literal is a template for nil, or for a bool, int64, float64 or string, taken as it is.
func Literal(value any) *Template { return &Template{literal: value} }

// List is a template for a list.
func List(elements []*Template) *Template {
	t := &Template{kind: listTemplate, elements: elements}
	for _, element := range elements {
		t.taint = t.taint.with(element.taint)
	}
	return t
}

// Map is a template for a map.
func Map(entries []Entry) *Template {
	t := &Template{kind: mapTemplate, entries: entries}
	for _, entry := range entries {
		t.taint = t.taint.with(entry.Key.taint).with(entry.Value.taint)
	}
	return t
}

// allParts lists the parts of all the strings in the template.
func (t *Template) allParts() []part {
	if t == nil {
		return nil
	}
	all := slices.Clip(t.parts)
	for _, element := range t.elements {
		all = append(all, element.allParts()...)
	}
	for _, entry := range t.entries {
		all = append(append(all, entry.Key.allParts()...), entry.Value.allParts()...)
	}
	return all
}

func (t *Template) exprs() (all []*Expr) {
	for _, p := range t.allParts() {
		if p.expr != nil {
			all = append(all, p.expr)
		}
	}
	return all
}

// Reads is all that the template reads. The caller owns the result.
func (t *Template) Reads() (reads Reads) {
	for _, e := range t.exprs() {
		reads.Merge(e.reads)
	}
	return reads
}

// Constant is the template's value, if it has no ${}.
func (t *Template) Constant() (any, bool) {
	if len(t.allParts()) > 0 {
		return nil, false
	}
	value, err := renderer{}.json(t)
	return value, err == nil
}

// Shape is the paths that the template writes as a merge patch. All is kept
// below a list, a computed value, or a map with a computed key.
func (t *Template) Shape() *Fields {
	if t == nil || t.kind != mapTemplate {
		return &Fields{All: true}
	}
	shape := &Fields{}
	for _, entry := range t.entries {
		value, _ := entry.Key.Constant()
		key, ok := scalarText(value)
		if !ok {
			return &Fields{All: true}
		}
		shape.At(key).Merge(entry.Value.Shape())
	}
	return shape
}

// Narrowed is the template without the keys that f leaves out. A computed key may be any, and stays.
func (t *Template) Narrowed(f *Fields) *Template {
	if t == nil || t.kind != mapTemplate || f.All {
		return t
	}
	var kept []Entry
	for _, entry := range t.entries {
		if key, literal := entry.Key.literal.(string); !literal {
			kept = append(kept, entry)
		} else if below := f.Child(key); below != nil {
			kept = append(kept, Entry{entry.Key, entry.Value.Narrowed(below)})
		}
	}
	return Map(kept)
}
