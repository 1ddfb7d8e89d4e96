package change

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// Mask has the shape of a change's content, but only the fields that come from a secret, each with what is shown in its place.
// It is nil if no secret can be in the content.
type Mask map[string]any

// NewMask compares rendered content with its shown form.
func NewMask(content map[string]any, shown any) Mask {
	mask := Mask{}
	fields, isMap := shown.(map[string]any)
	if !isMap {
		return Mask{wholeMask: shown}
	}
	for key, part := range fields {
		inner, nested := part.(map[string]any)
		switch {
		case reflect.DeepEqual(content[key], part):
		case nested:
			mask[key] = map[string]any(NewMask(kube.Object(content).Map(key), inner))
		default:
			mask[key] = part
		}
	}
	return mask
}

// wholeMask is the one key of a Mask whose content is secret even in its keys.
const wholeMask = "\x00"

// At returns the mask below a key or, if that is hidden whole, what is shown for it.
func (m Mask) At(key string) (below Mask, shown any) {
	if whole := m[wholeMask]; whole != nil {
		return nil, whole
	}
	if inner, nested := m[key].(map[string]any); nested {
		return inner, inner[wholeMask]
	}
	return nil, m[key]
}

// Over returns content as it may be shown.
func (m Mask) Over(content kube.Object) kube.Object {
	switch {
	case len(m) == 0 || content == nil:
		return content
	case m[wholeMask] != nil:
		return kube.Object{expr.HiddenText: expr.HiddenText}
	}
	visible := make(kube.Object, len(content))
	for key, value := range content {
		switch below, shown := m.At(key); {
		case shown != nil:
			visible[key] = shown
		case below != nil:
			visible[key] = map[string]any(below.Over(content.Map(key)))
		default:
			visible[key] = value
		}
	}
	return visible
}

// Cut ends a path such as spec.env[name="A"] where it enters what is hidden, since keys may be secret too.
func (m Mask) Cut(path string) string {
	if m[wholeMask] != nil {
		return expr.HiddenText
	}
	for key := range m {
		rest, within := strings.CutPrefix(path, key)
		if !within || rest == "" || rest[0] != '.' && rest[0] != '[' {
			continue
		}
		below, shown := m.At(key)
		if shown != nil {
			return key
		}
		if cut := below.Cut(rest[1:]); cut != rest[1:] {
			return key + "." + cut
		}
	}
	return path
}

// Paths lists some paths for a message, each cut.
func (m Mask) Paths(paths []string) string {
	cut := make([]string, len(paths))
	for i, path := range paths {
		cut[i] = m.Cut(path)
	}
	slices.Sort(cut)
	return kube.Truncate(strings.Join(slices.Compact(cut), ", "), 300)
}

// ShownContent is Content as it may be shown.
func (c *Change) ShownContent() kube.Object { return c.Mask.Over(c.Content()) }

// TestRefusal is what the server says to a write that a rule test refuses.
const TestRefusal = "the test refuses this write"

// fixedPhrases are the parts of a server's message that quote nothing of an object's content.
var fixedPhrases = regexp.MustCompile(strings.Join([]string{
	`User "[^"]*" cannot \w+ resource "[^"]*" in API group "[^"]*"( in the namespace "[^"]*"| at the cluster scope)`,
	`admission webhook "[^"]*" denied the request`, `failed calling webhook "[^"]*"`, `ValidatingAdmissionPolicy '[^']*'`,
	`^namespaces "[^"]*" not found`, `because it is being terminated`, `exceeded quota: [\w.-]+`, `violates PodSecurity "[^"]*"`,
	`field is immutable`, `pod updates may not change fields`, `unknown field`, `field not declared in schema`, `expected (string|numeric|boolean|list|map)`,
	`no \w+ subresource`, `is not a valid name`, NeverReplaced, successorRefused, TestRefusal,
}, "|"))

// withheldError words a server's error anew. Its cause still tells which kind of error it is.
type withheldError struct {
	message string
	cause   error
}

func (e withheldError) Error() string { return e.message }
func (e withheldError) Unwrap() error { return e.cause }

// Withhold words the API server's refusal of the change so that it quotes no secret. The server and its
// admission checks may quote what was sent or what is stored, in any encoding.
func (c *Change) Withhold(err error) error {
	key, writes := c.Written()
	refusal, answered := errors.AsType[*apierrors.StatusError](err)
	_, unreached := errors.AsType[*url.Error](err)
	switch {
	case !writes || unreached || IsGeneral(err):
		return err
	case answered && (c.Mask != nil || key.Type.Is("", "secrets") && refusal.Status().Code < 500):
	case c.Mask == nil || c.Op.Effects().Calls:
		return err
	}
	heading, parts := "the write failed", fixedPhrases.FindAllString(err.Error(), 8)
	if answered {
		status := refusal.Status()
		heading = strings.TrimSpace(fmt.Sprint("the API server answered ", status.Code, " ", status.Reason))
		for _, cause := range cmp.Or(status.Details, &metav1.StatusDetails{}).Causes {
			if strings.HasPrefix(string(cause.Type), "FieldValue") && cause.Field != "" {
				parts = append(parts, fmt.Sprintf("%s (%s)", c.Mask.Cut(cause.Field), cause.Type))
			}
		}
	}
	parts = append(slices.Compact(parts), "the rest is withheld because it may quote a secret")
	return withheldError{heading + ": " + strings.Join(parts, "; "), err}
}
