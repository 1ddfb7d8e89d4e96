package sim

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubetend/tend/engine/internal/kube"
)

// doubts implements view.Doubts. It has, by rule, why an object that seems unused may not be.
type doubts map[string]*doubt

type doubt struct {
	unread []string
	reader string
}

func (d doubts) of(rule string) *doubt {
	if d[rule] == nil {
		d[rule] = &doubt{}
	}
	return d[rule]
}

func (d doubts) Unread(rule string, t *kube.Type) {
	d.of(rule).unread = append(d.of(rule).unread, t.String())
}

func (d doubts) Reader(rule string, reader kube.Key) { d.of(rule).reader = mayRead(reader) }

func mayRead(reader kube.Key) string {
	if reader.Type.Group == rbacv1.GroupName {
		return reader.String() + " may let a program read it"
	}
	return reader.String() + " may read it"
}

func (d *doubt) String() string {
	if d.reader != "" {
		return "nothing names it, but " + d.reader + " through the API"
	}
	const shown = 3
	unread := slices.Compact(slices.Sorted(slices.Values(d.unread)))
	text := strings.Join(unread[:min(shown, len(unread))], ", ")
	if len(unread) > shown {
		text += fmt.Sprintf(" and %d more types", len(unread)-shown)
	}
	return "nothing that could be read names it, but " + text + " could not be read"
}
