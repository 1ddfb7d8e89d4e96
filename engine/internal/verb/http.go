package verb

import (
	"encoding/json"
	"net/textproto"
	"strings"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

type call struct{ *rules.HTTP }

func (v call) Decide(in Input) (Decision, error) {
	op, err := request(in, v.HTTP)
	if err != nil {
		return Decision{}, err
	}
	if secret := op.HasSecrets(); v.Expect != nil || len(v.Save) > 0 {
		op.Accept = func(response change.Response) (map[string]json.RawMessage, error) {
			return accept(in, v.HTTP, response, secret)
		}
	}
	// This finds what is wrong with the hidden values too.
	if _, err := op.Unhidden().Address(nil); err != nil {
		return Decision{}, err
	}
	address, err := op.Address(nil)
	return in.change(change.KindHTTP, op.Method+" "+address, op), err
}

func request(in Input, v *rules.HTTP) (change.HTTP, error) {
	ev := in.Eval()
	method, err := in.required("method", v.Method)
	op := change.HTTP{Method: strings.ToUpper(method), Headers: map[string]expr.Text{}, Timeout: v.Timeout, OKStatus: v.OKStatus}
	if err != nil {
		return op, err
	}
	if op.URL, err = ev.Text(v.URL); err != nil {
		return op, err
	}
	if v.Body != nil {
		body, err := ev.Render(v.Body, in.Element)
		if err != nil {
			return op, err
		}
		if op.Body, err = encodeBody(body); err != nil {
			return op, err
		}
		if _, isText := body.(string); !isText {
			op.Headers["Content-Type"] = expr.Text{{Text: "application/json"}}
		}
		if in.hides(v.Body) {
			if op.ShownBody, err = encodeBody(in.shown(v.Body)); err != nil {
				return op, err
			}
		}
	}
	for _, header := range v.Headers {
		name, err := in.required("name of a header", header.Name)
		if err != nil {
			return op, err
		}
		if op.Headers[textproto.CanonicalMIMEHeaderKey(name)], err = ev.Text(header.Value); err != nil {
			return op, err
		}
	}
	return op, nil
}

func encodeBody(body any) ([]byte, error) {
	if text, isText := body.(string); isText {
		return []byte(text), nil
	}
	return json.Marshal(body)
}
