package execute

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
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
	"strings"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/holds"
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
	// ledger knows which hosts have asked a rule to stay away.
	ledger *holds.Ledger
}

// hostPattern has globs. An empty port is any.
type hostPattern struct{ host, port string }

// NewWeb takes the hosts that may be called, each as HOST[:PORT] with globs.
func NewWeb(allowHosts []string, secretsDir, userAgent string) (*Web, error) {
	web := &Web{ledger: &holds.Ledger{}, secretsDir: secretsDir, userAgent: userAgent, client: &http.Client{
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

// RememberIn has each Retry-After outlast the process. It comes before the first call.
func (w *Web) RememberIn(ledger *holds.Ledger) { w.ledger = ledger }

// Close ends idle connections.
func (w *Web) Close() { w.client.CloseIdleConnections() }

// quietFor is how much longer a request's host has asked the rule to stay away. It is not positive if the host may be called.
func (w *Web) quietFor(rule string, request change.HTTP) time.Duration {
	address, err := request.Address(w.readSecret)
	target, parseErr := url.Parse(address)
	if err != nil || parseErr != nil {
		return 0 // The call reports that.
	}
	return time.Until(w.ledger.QuietUntil(rule, hostAndPort(target)))
}

// Call sends one request of a rule. Its error holds no secret. The response is empty unless whole is set, and then the body must arrive too.
func (w *Web) Call(ctx context.Context, rule string, request change.HTTP, idempotencyKey string, whole bool) (change.Response, error) {
	shown, err := request.Address(nil)
	if err != nil {
		return change.Response{}, err
	}
	response, err := w.call(ctx, rule, request, idempotencyKey, whole)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("timeout: no answer within %s", expr.FormatDuration(request.Timeout))
	}
	if err == nil {
		return response, nil
	}
	message := fmt.Sprintf("%s %s: %s", request.Method, shown, err)
	if left := w.quietFor(rule, request); left > 0 {
		// The planner delays a retry by as long as such an error suggests.
		return change.Response{}, apierrors.NewTooManyRequests(message, int(left/time.Second)+1)
	}
	return change.Response{}, errors.New(message)
}

func (w *Web) call(ctx context.Context, rule string, request change.HTTP, idempotencyKey string, whole bool) (none change.Response, _ error) {
	ctx, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	outgoing, err := w.prepare(ctx, request)
	if err != nil {
		return none, err
	}
	if outgoing.Header.Get("Idempotency-Key") == "" {
		outgoing.Header.Set("Idempotency-Key", idempotencyKey)
	}
	response, err := w.client.Do(outgoing)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // The wrapper spells out the URL.
	}
	if err != nil {
		return none, withheld(request, err)
	}
	defer func() { _ = response.Body.Close() }()
	code, pause := response.StatusCode, retryAfter(response)
	if pause > 0 {
		w.ledger.Quiet(rule, hostAndPort(outgoing.URL), time.Now(), pause)
	}
	succeeded := slices.Contains(request.OKStatus, code) || code/100 == 2
	if succeeded && whole {
		body, err := io.ReadAll(io.LimitReader(response.Body, change.MaxResponse+1))
		if err != nil {
			return none, fmt.Errorf("reading the response: %w", withheld(request, err))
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
	case !request.HasSecrets() && len(body) > 0:
		// A server may echo a secret in any encoding, so a call that has one shows no response.
		failure += ": " + change.Excerpt(body)
	}
	return none, errors.New(failure)
}

func (w *Web) prepare(ctx context.Context, request change.HTTP) (*http.Request, error) {
	address, err := request.Address(w.readSecret)
	if err != nil {
		return nil, err
	}
	target, err := url.Parse(address)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" {
		return nil, errors.New("not a valid http or https URL")
	}
	if !w.allows(target) {
		host := target.Host
		if request.HidesHost() {
			host = expr.HiddenText
		}
		return nil, fmt.Errorf("the host %s is not allowed by --allow-host", host)
	}
	outgoing, err := http.NewRequestWithContext(ctx, request.Method, address, bytes.NewReader(request.Body))
	if err != nil {
		return nil, withheld(request, err)
	}
	outgoing.Header.Set("User-Agent", w.userAgent)
	for name, fragments := range request.Headers {
		var value strings.Builder
		for _, fragment := range fragments {
			text := fragment.Text
			if fragment.Secret != "" {
				if text, err = w.readSecret(fragment.Secret); err != nil {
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

// readSecret reads the file anew for each call, so that rotation needs no restart.
func (w *Web) readSecret(name string) (string, error) {
	switch {
	case w.secretsDir == "":
		return "", fmt.Errorf("secret(%q) needs --secrets-dir", name)
	case !filepath.IsLocal(name):
		return "", fmt.Errorf("secret(%q) is outside --secrets-dir", name)
	}
	content, err := os.ReadFile(filepath.Join(w.secretsDir, name))
	if err != nil {
		return "", fmt.Errorf("secret(%q): %w", name, err)
	}
	value := strings.TrimRight(string(content), "\r\n")
	if value == "" {
		return "", fmt.Errorf("secret(%q) is empty", name)
	}
	return value, nil
}

// withheld keeps, of the error of a call that carries a secret, only what cannot quote the request or its answer.
func withheld(request change.HTTP, err error) error {
	_, unreachable := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if !request.HasSecrets() || (unreachable || untrusted) && !request.HidesHost() {
		return err
	}
	for _, plain := range []error{context.DeadlineExceeded, context.Canceled, io.EOF, io.ErrUnexpectedEOF, http.ErrSchemeMismatch} {
		if errors.Is(err, plain) {
			return plain
		}
	}
	if errno, is := errors.AsType[syscall.Errno](err); is {
		return errno
	}
	if _, is := errors.AsType[*net.DNSError](err); is {
		return errors.New("the host cannot be resolved")
	}
	if untrusted {
		return errors.New("the certificate of the host cannot be verified")
	}
	return errors.New("the call failed; the reason is withheld because it may quote a secret")
}
