package change

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// MaxResponse is the size of the largest body that a rule can read, in bytes.
const MaxResponse = 1 << 20

// Response is what an endpoint sent, with a status that counts as success. Its Body is cut just past MaxResponse.
type Response struct {
	Status int
	Header map[string][]string
	Body   []byte
}

// Answer is what an HTTP call leaves behind once it has succeeded.
type Answer struct {
	Saved map[string]json.RawMessage
	// Age is how long ago the response came.
	Age time.Duration
}

// Answered is the end of a call that got this response.
func (op HTTP) Answered(response Response) (Result, error) {
	if op.Accept == nil {
		return Result{Answer: &Answer{}}, nil
	}
	saved, err := op.Accept(response)
	if err != nil {
		address, _ := op.Address(nil) // The planner has put it together once already.
		return Result{}, fmt.Errorf("%s %s: %w", op.Method, address, err)
	}
	return Result{Answer: &Answer{Saved: saved}}, nil
}

// HasSecrets reports whether the request carries a secret, which its response may echo in any encoding.
func (op HTTP) HasSecrets() bool {
	fragments := slices.Clone(op.URL)
	for _, header := range op.Headers {
		fragments = append(fragments, header...)
	}
	return op.ShownBody != nil || slices.ContainsFunc(fragments, isSecret)
}

func isSecret(f expr.Fragment) bool { return f.Secret != "" || f.Hidden }

// HidesHost reports whether the host of the URL comes from a secret.
func (op HTTP) HidesHost() bool {
	var before string
	for _, fragment := range op.URL {
		if isSecret(fragment) {
			_, rest, _ := strings.Cut(before, "://")
			return !strings.ContainsAny(rest, "/?#")
		}
		before += fragment.Text
	}
	return false
}

// VisibleBody is the Body as it may be shown.
func (op HTTP) VisibleBody() []byte {
	if op.ShownBody != nil {
		return op.ShownBody
	}
	return op.Body
}

// Excerpt is the start of a body, quoted for an error.
func Excerpt(body []byte) string {
	return strconv.Quote(kube.Truncate(strings.TrimSpace(string(body)), 200))
}
