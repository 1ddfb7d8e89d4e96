package rules

import (
	"net/url"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
)

// HTTP calls an endpoint. Body may be nil; OKStatus is what counts as success besides 2xx.
type HTTP struct {
	URL, Method, Body *expr.Template
	Headers           []Header
	Timeout           time.Duration
	OKStatus          []int
	// Expect may be nil. Every is zero for a call that is made once.
	Expect *expr.Expr
	Save   []SavedValue
	Every  time.Duration
}

// Header is one request header.
type Header struct {
	Name, Value *expr.Template
}

// Name is "http".
func (*HTTP) Name() string { return "http" }

func (v *HTTP) syntax(a *Action) value {
	v.Method, v.Timeout = expr.Literal("POST"), 10*time.Second
	status := func(code *int) value { return integer(code, 200, 599) }
	return mapping(func(f *form) {
		f.required("url", "An http or https URL, on a host that --allow-host names.", nonEmptyTemplate(&v.URL).within(withSecrets).then(v.checkURL))
		f.optional("method", "Default: POST.", templateOneOf(&v.Method, "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"))
		f.optional("headers", "Request headers, by name.", value{
			schema: func() jsonSchema { return jsonSchema{"type": "object", "additionalProperties": anyScalar()} },
			read:   v.readHeaders,
		})
		f.optional("body", "Text is sent as it is, anything else as JSON.", tree(&v.Body))
		f.optional("timeout", "For one attempt. Default: 10s.", positiveDuration(&v.Timeout))
		f.optional("okStatus", "Status codes that mean success, besides 2xx.", nonEmpty(list(&v.OKStatus, status)))
		v.answerOptions(a, f)
	})
}

func (*HTTP) effects(*Action) Effects { return Effects{Records: true} }

func withSecrets(s *expr.Scope) { s.Secrets = true }

var (
	urlStart   = regexp.MustCompile(`^(?i:https?://|\$\{)`)
	headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")
)

func (v *HTTP) checkURL(p *parser, n *yaml.Node) {
	if !urlStart.MatchString(n.Value) {
		p.Errorf(n, "url must start with http:// or https://")
	} else if text, constant := constantText(v.URL); constant {
		if parsed, err := url.Parse(text); err != nil || parsed.Hostname() == "" {
			p.Errorf(n, "url is not a valid URL with a host")
		}
	}
}

func (v *HTTP) readHeaders(p *parser, n *yaml.Node) {
	if !p.is(n, yaml.MappingNode) {
		return
	}
	seen := map[string]bool{}
	for key, written := range entries(n) {
		p.field = "header " + quoted(key.Value)
		switch name := strings.ToLower(key.Value); {
		case !strings.Contains(name, "${") && !headerName.MatchString(name):
			p.Errorf(key, "%s is not a valid name", p.field)
		case seen[name]:
			p.Errorf(key, "%s is given twice: case does not matter in its name", p.field)
		default:
			seen[name] = true
		}
		header := Header{Name: p.compileText(key)}
		template(&header.Value).within(withSecrets).read(p, written)
		v.Headers = append(v.Headers, header)
	}
}
