package expr

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Text is a rendered string that remembers where each part came from.
type Text []Fragment

// Fragment is a part of a Text.
type Fragment struct {
	Text string
	// Computed is set for the result of an expression, which a URL must escape.
	Computed bool
	// Hidden is set if Text must not be shown.
	Hidden bool
	// Secret is the name of the secret whose value belongs here; Text is then empty.
	Secret string
}

// String joins the fragments. It shows a secret as [secret NAME], and a hidden fragment as HiddenText.
func (t Text) String() string {
	var text strings.Builder
	for _, fragment := range t {
		switch {
		case fragment.Secret != "":
			text.WriteString("[secret " + fragment.Secret + "]")
		case fragment.Hidden:
			text.WriteString(HiddenText)
		default:
			text.WriteString(fragment.Text)
		}
	}
	return text.String()
}

// Render gives plain JSON that the caller owns: whole numbers are int64, and timestamps RFC 3339 strings.
func (ev *Eval) Render(t *Template, item map[string]any) (any, error) {
	ev.begin(item)
	return renderer{evaluate: ev.renderExpr}.json(t)
}

// String renders a string, number or boolean as text. A nil template gives "".
func (ev *Eval) String(t *Template, item map[string]any) (string, error) {
	ev.begin(item)
	return renderer{evaluate: ev.renderExpr}.string(t)
}

// Name is String for text that cannot be hidden, nor be empty. what says in errors which text it is.
func (ev *Eval) Name(what string, t *Template, item map[string]any) (string, error) {
	if t.Secrecy(ev.Exposure()) == Secret {
		return "", RefuseSecret(what)
	}
	text, err := ev.String(t, item)
	if err == nil && text == "" {
		return "", fmt.Errorf("%s comes out empty", what)
	}
	return text, err
}

// Text is String for a template that may name secrets.
func (ev *Eval) Text(t *Template) (Text, error) {
	ev.begin(nil)
	text, err := renderer{evaluate: ev.renderExpr}.text(t)
	for i := range text {
		text[i].Hidden = text[i].Computed && t.parts[i].expr.Secrecy(ev.Exposure()) != Public
	}
	return text, err
}

func (ev *Eval) renderExpr(e *Expr) (any, error) {
	value, err := ev.run(e)
	if err != nil {
		if e.drift.wild {
			ev.next.noteMinuteAfter(ev.in.Now)
		}
		return nil, err
	}
	// One template may repeat a large value many times.
	if !ev.meter.allocate(value) {
		return nil, e.errorf("%w", tooLargeError{})
	}
	return e.plain(value, asJSON)
}

// renderer fills in templates.
type renderer struct {
	// evaluate gives the value of a ${}.
	evaluate func(*Expr) (any, error)
	// hidesKey, if set, tells the keys for whose sake a whole map is hidden.
	hidesKey func(*Template) bool
}

func (r renderer) json(t *Template) (any, error) {
	switch {
	case t == nil:
		return nil, nil
	case t.kind == literalTemplate:
		return t.literal, nil
	case t.kind == mapTemplate:
		return r.object(t.entries)
	case t.kind == listTemplate:
		list := make([]any, 0, len(t.elements))
		for _, element := range t.elements {
			if value, err := r.json(element); err == nil {
				list = append(list, value)
			} else if !element.leftOut(err) {
				return nil, err
			}
		}
		return list, nil
	case len(t.parts) == 1 && t.parts[0].expr != nil:
		return r.evaluate(t.parts[0].expr)
	}
	return r.string(t)
}

func (r renderer) object(entries []Entry) (any, error) {
	rendered := make(map[string]any, len(entries))
	for _, entry := range entries {
		if r.hidesKey != nil && r.hidesKey(entry.Key) {
			return HiddenText, nil
		}
		key, err := r.string(entry.Key)
		if err != nil {
			return nil, err
		}
		if _, twice := rendered[key]; twice {
			return nil, duplicateKey(entries)
		}
		if value, err := r.json(entry.Value); err == nil {
			rendered[key] = value
		} else if !entry.Value.leftOut(err) {
			return nil, err
		}
	}
	return rendered, nil
}

// duplicateKey blames the first computed key, and does not quote a value that may come from a Secret.
func duplicateKey(entries []Entry) error {
	err := errors.New("two keys of a map come out the same")
	for _, entry := range entries {
		if computed := entry.Key.exprs(); len(computed) > 0 {
			return computed[0].errorf("%w", err)
		}
	}
	return err
}

func (r renderer) string(t *Template) (string, error) {
	if t != nil {
		if text, ok := t.literal.(string); ok {
			return text, nil
		}
	}
	text, err := r.text(t)
	for _, fragment := range text {
		if fragment.Secret != "" {
			return "", errors.New("a secret can only be part of a URL or of a header's value")
		}
	}
	return text.String(), err
}

func (r renderer) text(t *Template) (Text, error) {
	if t == nil {
		return nil, nil
	}
	if t.kind != textTemplate {
		text, ok := scalarText(t.literal)
		if !ok {
			return nil, errors.New("a list, a map or null stands where text is needed")
		}
		return Text{{Text: text}}, nil
	}
	text := make(Text, len(t.parts))
	for i, p := range t.parts {
		text[i] = Fragment{Text: p.text, Computed: p.expr != nil, Secret: p.secret}
		if p.expr == nil {
			continue
		}
		value, err := r.evaluate(p.expr)
		if err != nil {
			return nil, err
		}
		var ok bool
		if text[i].Text, ok = scalarText(value); !ok {
			return nil, p.expr.errorf("${%s} gives %s where text is needed", oneLine(p.expr.source), describeNonScalar(value))
		}
	}
	return text, nil
}

func scalarText(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case bool:
		return strconv.FormatBool(value), true
	case int64:
		return strconv.FormatInt(value, 10), true
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	}
	return "", false
}

func describeNonScalar(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case []any:
		return "a list (join it)"
	}
	return "a map"
}
