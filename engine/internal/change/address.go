package change

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/kubetend/tend/rules/expr"
)

var (
	hostText = regexp.MustCompile(`^[A-Za-z0-9._:\[\]-]+$`)
	// baseText is a URL that the rule's own text can safely be appended to.
	baseText = regexp.MustCompile(`^https?://[A-Za-z0-9._:\[\]-]+(/[\w~%-][\w.~%-]*)*/?$`)
)

// Address puts the URL together, escaping each substituted value for the part
// that it lands in. With a nil secret, secrets show by name, and hidden values not at all. No error holds a value.
func (r HTTP) Address(secret func(name string) (string, error)) (string, error) {
	var address string
	var inPath []int
	for i, fragment := range r.URL {
		text := fragment.Text
		switch {
		case isSecret(fragment) && secret == nil:
			address += expr.Text{fragment}.String()
			continue
		case fragment.Secret != "":
			var err error
			if text, err = secret(fragment.Secret); err != nil {
				return "", err
			}
		case !fragment.Computed:
			address += text
			continue
		}
		_, rest, hasScheme := strings.Cut(address, "://")
		switch {
		case len(r.URL) == 1:
		case i == 0:
			if !baseText.MatchString(text) {
				return "", errors.New("a value that starts the URL must be http(s)://HOST with an optional plain path")
			}
		case strings.ContainsAny(address, "?#"):
			text = escape(text)
		case hasScheme && !strings.Contains(rest, "/"):
			if !hostText.MatchString(text) {
				return "", errors.New("a value in the URL's host is no host name or port")
			}
		default:
			text, inPath = escape(text), append(inPath, len(address))
		}
		address += text
	}
	// Escaping cannot tame these: each would name the parent of what was meant.
	for _, at := range inPath {
		segment := address[strings.LastIndex(address[:at], "/")+1:]
		if end := strings.IndexAny(segment, "/?#"); end >= 0 {
			segment = segment[:end]
		}
		if segment == "" || segment == "." || segment == ".." {
			return "", errors.New(`a value in the URL's path comes out empty, "." or ".."`)
		}
	}
	return address, nil
}

// Unhidden returns the call with the hidden values of its URL as plain ones, for tests on them. It must not be shown.
func (r HTTP) Unhidden() HTTP {
	r.URL = slices.Clone(r.URL)
	for i := range r.URL {
		r.URL[i].Hidden = false
	}
	return r
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
