package verb

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/textproto"
	"strings"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// accept applies expect and save to a response. With secret set, its errors quote nothing of the response.
func accept(in Input, v *rules.HTTP, response change.Response, secret bool) (map[string]json.RawMessage, error) {
	value, err := responseValue(response)
	if err != nil {
		return nil, err
	}
	ev := in.Eval().WithResponse(value, secret)
	if v.Expect != nil {
		switch holds, err := ev.Bool(v.Expect, nil); {
		case err != nil:
			return nil, fmt.Errorf("expect: %w", err)
		case !holds && (secret || len(response.Body) == 0):
			return nil, fmt.Errorf("answered %d, but expect is false", response.Status)
		case !holds:
			return nil, fmt.Errorf("answered %d, but expect is false: %s", response.Status, change.Excerpt(response.Body))
		}
	}
	saved := map[string]json.RawMessage{}
	for _, save := range v.Save {
		value, err := ev.JSON(save.Value)
		if err == nil {
			saved[save.Name], err = json.Marshal(value)
		}
		if err != nil {
			return nil, fmt.Errorf("save.%s: %w", save.Name, err)
		}
	}
	return saved, state.CheckSaved(saved)
}

// responseValue is `response` in expressions.
func responseValue(response change.Response) (map[string]any, error) {
	if len(response.Body) > change.MaxResponse {
		return nil, errors.New("the response is larger than 1 MiB")
	}
	var body any
	decoder := json.NewDecoder(bytes.NewReader(response.Body))
	decoder.UseNumber()
	if json.Valid(response.Body) && decoder.Decode(&body) == nil {
		body = withNumbers(body)
	} else {
		mediaType, _, _ := mime.ParseMediaType(textproto.MIMEHeader(response.Header).Get("Content-Type")) // One that does not parse claims nothing.
		if len(response.Body) > 0 && (mediaType == "application/json" || strings.HasSuffix(mediaType, "+json")) {
			return nil, errors.New("the response says that it is JSON, and is malformed")
		}
		body = strings.ToValidUTF8(string(response.Body), "\uFFFD")
	}
	headers := map[string]any{}
	for name, values := range response.Header {
		headers[name] = strings.ToValidUTF8(strings.Join(values, ", "), "\uFFFD")
		headers[strings.ToLower(name)] = headers[name]
	}
	return map[string]any{"status": int64(response.Status), "headers": headers, "body": body}, nil
}

// withNumbers gives decoded JSON the numbers of CEL. One that none of them can hold stays text: a rounded id would name something else.
func withNumbers(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, entry := range value {
			value[key] = withNumbers(entry)
		}
	case []any:
		for i, element := range value {
			value[i] = withNumbers(element)
		}
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return whole
		}
		if fraction, err := value.Float64(); err == nil && strings.ContainsAny(value.String(), ".eE") {
			return fraction
		}
		return value.String()
	}
	return value
}
