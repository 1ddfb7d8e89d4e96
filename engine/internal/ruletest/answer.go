package ruletest

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/manifest"
)

// answer is how the endpoints with this in their URL respond.
type answer struct {
	url      string
	response change.Response
}

// Answer is how an endpoint responds now.
func (w *World) Answer(url string) change.Response {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, answer := range slices.Backward(w.answers) {
		if strings.Contains(url, answer.url) {
			return answer.response
		}
	}
	return change.Response{Status: http.StatusOK}
}

func parseAnswer(_ *Test, n node) (_ stepFunc, err error) {
	var given answer
	if n.Kind == yaml.MappingNode {
		given, err = parseAnswerFields(n)
	} else {
		given.response.Status, err = parseStatus(n)
	}
	return func(_ context.Context, r *run) error {
		r.world.update(func() { r.world.answers = append(r.world.answers, given) })
		return nil
	}, err
}

func parseAnswerFields(n node) (given answer, _ error) {
	fields, err := n.record("answer", "status", "url", "body")
	if err != nil {
		return given, err
	}
	if !fields["url"].absent() {
		if given.url, err = fields["url"].text("a part of a URL"); err != nil {
			return given, err
		}
	}
	status, body := fields["status"], fields["body"]
	if !body.absent() {
		given.response, err = parseResponseBody(body)
		if err != nil || status.absent() {
			return given, err
		}
	}
	if status.absent() {
		status = n
	}
	given.response.Status, err = parseStatus(status)
	return given, err
}

// parseResponseBody sends a string as it is, and anything else as JSON.
func parseResponseBody(n node) (change.Response, error) {
	value, err := manifest.Value(n.file.Path, n.Node)
	text, isText := value.(string)
	contentType := "text/plain"
	if !isText {
		text, contentType = compact(value), "application/json"
	}
	return change.Response{Status: http.StatusOK, Header: http.Header{"Content-Type": {contentType}}, Body: []byte(text)}, err
}

func parseStatus(n node) (int, error) {
	code, err := strconv.Atoi(n.Value)
	if err != nil || code < 200 || code > 599 {
		return 0, n.errorf("expected an HTTP status from 200 to 599")
	}
	return code, nil
}
