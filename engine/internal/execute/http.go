package execute

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/rules/expr"
)

// maxUnread is how much is taken of a body that no rule reads.
const maxUnread = 64 << 10

// Web makes the calls of the http verb.
type Web struct {
	allowed    []hostPattern
	secretsDir string
	userAgent  string
	client     *http.Client
	quiet      quietHosts
}

// hostPattern has globs. An empty port is any.
type hostPattern struct{ host, port string }

// NewWeb takes the hosts that may be called, each as HOST[:PORT] with globs.
func NewWeb(allowHosts []string, secretsDir, userAgent string) (*Web, error) {
	web := &Web{secretsDir: secretsDir, userAgent: userAgent, client: &http.Client{
		Transport:     http.DefaultTransport.(*http.Transport).Clone(),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for _, allowed := range allowHosts {
		host, port, err := net.SplitHostPort(allowed)
		if err != nil {
			host = strings.Trim(allowed, "[]")
		}
		if _, err := path.Match(host+port, ""); err != nil || host == "" || strings.ContainsAny(allowed, "/@ ,") {
			return nil, fmt.Errorf("--allow-host %q: want HOST or HOST:PORT, such as *.example.com", allowed)
		}
		web.allowed = append(web.allowed, hostPattern{strings.ToLower(host), port})
	}
	return web, nil
}

// SendThrough replaces the network, for tests.
func (w *Web) SendThrough(transport http.RoundTripper) { w.client.Transport = transport }

// Close ends idle connections.
func (w *Web) Close() { w.client.CloseIdleConnections() }

// quietFor is how much longer a request's host has asked the rule to stay away. It is not positive if the host may be called.
func (w *Web) quietFor(rule string, request change.HTTP) time.Duration {
	address, err := request.Address((&secrets{dir: w.secretsDir}).read)
	target, parseErr := url.Parse(address)
	if err != nil || parseErr != nil {
		return 0 // The call reports that.
	}
	return w.quiet.left(ruleAndHost{rule, hostAndPort(target)})
}

// Call sends one request of a rule. Its error holds no secret. The response is empty unless whole is set, and then the body must arrive too.
func (w *Web) Call(ctx context.Context, rule string, request change.HTTP, idempotencyKey string, whole bool) (change.Response, error) {
	shown, err := request.Address(nil)
	if err != nil {
		return change.Response{}, err
	}
	secrets := &secrets{dir: w.secretsDir}
	response, err := w.call(ctx, rule, request, idempotencyKey, whole, secrets)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("timeout: no answer within %s", expr.FormatDuration(request.Timeout))
	}
	if err == nil {
		return response, nil
	}
	message := fmt.Sprintf("%s %s: %s", request.Method, shown, secrets.redact(err.Error()))
	if left := w.quietFor(rule, request); left > 0 {
		// The planner delays a retry by as long as such an error suggests.
		return change.Response{}, apierrors.NewTooManyRequests(message, int(left/time.Second)+1)
	}
	return change.Response{}, errors.New(message)
}

func (w *Web) call(ctx context.Context, rule string, request change.HTTP, idempotencyKey string, whole bool, secrets *secrets) (none change.Response, _ error) {
	ctx, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	outgoing, err := w.prepare(ctx, request, secrets)
	if err != nil {
		return none, err
	}
	if outgoing.Header.Get("Idempotency-Key") == "" {
		outgoing.Header.Set("Idempotency-Key", idempotencyKey)
	}
	response, err := w.client.Do(outgoing)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return none, wrapped.Err // The wrapper spells out the URL.
	}
	if err != nil {
		return none, err
	}
	defer func() { _ = response.Body.Close() }()
	code, pause := response.StatusCode, retryAfter(response)
	if pause > 0 {
		w.quiet.extend(ruleAndHost{rule, hostAndPort(outgoing.URL)}, pause)
	}
	succeeded := slices.Contains(request.OKStatus, code) || code/100 == 2
	if succeeded && whole {
		body, err := io.ReadAll(io.LimitReader(response.Body, change.MaxResponse+1))
		if err != nil {
			return none, fmt.Errorf("reading the response: %w", err)
		}
		return change.Response{Status: code, Header: response.Header, Body: body}, nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxUnread)) // The status alone decides.
	if succeeded {
		return none, nil
	}
	failure := strings.TrimSpace(fmt.Sprint("answered ", code, " ", http.StatusText(code)))
	if pause > 0 {
		failure += ", and asked for no calls for " + expr.FormatDuration(pause)
	}
	switch {
	case code/100 == 3:
		failure += ", and redirects are not followed"
	case len(secrets.values) == 0 && len(body) > 0:
		// A server may echo a secret in any encoding, so a call that has one shows no response.
		failure += ": " + change.Excerpt(body)
	}
	return none, errors.New(failure)
}

func (w *Web) prepare(ctx context.Context, request change.HTTP, secrets *secrets) (*http.Request, error) {
	address, err := request.Address(secrets.read)
	if err != nil {
		return nil, err
	}
	target, err := url.Parse(address)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" {
		return nil, errors.New("not a valid http or https URL")
	}
	if slices.ContainsFunc(secrets.values, func(value string) bool { return strings.Contains(value, target.Hostname()) }) {
		secrets.values = append(secrets.values, target.Host, target.Hostname())
	}
	if !w.allows(target) {
		return nil, fmt.Errorf("the host %s is not allowed by --allow-host", target.Host)
	}
	outgoing, err := http.NewRequestWithContext(ctx, request.Method, address, bytes.NewReader(request.Body))
	if err != nil {
		return nil, err
	}
	outgoing.Header.Set("User-Agent", w.userAgent)
	for name, fragments := range request.Headers {
		var value strings.Builder
		for _, fragment := range fragments {
			text := fragment.Text
			if fragment.Secret != "" {
				if text, err = secrets.read(fragment.Secret); err != nil {
					return nil, err
				}
			}
			value.WriteString(escapeControls(text))
		}
		outgoing.Header.Set(name, value.String())
	}
	return outgoing, nil
}

func portOf(target *url.URL) string {
	return cmp.Or(target.Port(), map[string]string{"http": "80", "https": "443"}[target.Scheme])
}

func hostAndPort(target *url.URL) string {
	return net.JoinHostPort(strings.ToLower(target.Hostname()), portOf(target))
}

func (w *Web) allows(target *url.URL) bool {
	return slices.ContainsFunc(w.allowed, func(allowed hostPattern) bool {
		hostMatches, _ := path.Match(allowed.host, strings.ToLower(target.Hostname())) // NewWeb has checked both.
		portMatches, _ := path.Match(cmp.Or(allowed.port, "*"), portOf(target))
		return hostMatches && portMatches
	})
}

// escapeControls percent-encodes what a header cannot carry, such as a line break.
func escapeControls(text string) string {
	var escaped strings.Builder
	for _, b := range []byte(text) {
		if b < ' ' && b != '\t' || b == 0x7f {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

// secrets reads files anew for each call, so that rotation needs no restart, and remembers what to hide.
type secrets struct {
	dir    string
	values []string
}

func (s *secrets) read(name string) (string, error) {
	switch {
	case s.dir == "":
		return "", fmt.Errorf("secret(%q) needs --secrets-dir", name)
	case !filepath.IsLocal(name):
		return "", fmt.Errorf("secret(%q) is outside --secrets-dir", name)
	}
	content, err := os.ReadFile(filepath.Join(s.dir, name))
	if err != nil {
		return "", fmt.Errorf("secret(%q): %w", name, err)
	}
	value := strings.TrimRight(string(content), "\r\n")
	if value == "" {
		return "", fmt.Errorf("secret(%q) is empty", name)
	}
	s.values = append(s.values, value)
	return value, nil
}

func (s *secrets) redact(text string) string {
	for _, value := range s.values {
		quoted := strconv.Quote(value)
		for _, form := range []string{value, quoted[1 : len(quoted)-1], strings.ReplaceAll(url.QueryEscape(value), "+", "%20")} {
			text = strings.ReplaceAll(text, form, "[secret]")
		}
	}
	return text
}
