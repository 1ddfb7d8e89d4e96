package plan

import (
	"encoding/json"
	"net/textproto"
	"strings"

	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

func (e entry) http(verb *rules.HTTP) error {
	return e.once(func() (func(string) error, error) {
		request, err := e.request(verb)
		if err != nil {
			return nil, err
		}
		address, err := request.Address(nil)
		if err != nil {
			return nil, err
		}
		return func(key string) error {
			change := e.change(HTTP, request.Method+" "+address)
			change.HTTP, change.CallKey = request, key
			_, err := e.write(e.id(), change, nil)
			return err
		}, nil
	})
}

func (e entry) request(verb *rules.HTTP) (*Request, error) {
	ev := e.view.eval()
	method, err := e.view.required("method", verb.Method)
	if err != nil {
		return nil, err
	}
	request := &Request{Method: strings.ToUpper(method), Headers: map[string]expr.Text{}, Timeout: verb.Timeout, OKStatus: verb.OKStatus}
	if request.URL, err = ev.Text(verb.URL); err != nil {
		return nil, err
	}
	if verb.Body != nil {
		body, err := ev.Render(verb.Body, nil)
		if err != nil {
			return nil, err
		}
		if text, isText := body.(string); isText {
			request.Body = []byte(text)
		} else {
			if request.Body, err = json.Marshal(body); err != nil {
				return nil, err
			}
			request.Headers["Content-Type"] = expr.Text{{Text: "application/json"}}
		}
	}
	for _, header := range verb.Headers {
		name, err := e.view.required("name of a header", header.Name)
		if err != nil {
			return nil, err
		}
		if request.Headers[textproto.CanonicalMIMEHeaderKey(name)], err = ev.Text(header.Value); err != nil {
			return nil, err
		}
	}
	return request, nil
}
