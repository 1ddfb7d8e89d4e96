package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubetend/tend/rules/suggest"
)

// EveryType is what "*" stands for.
var EveryType = Resource{Group: "*", Resource: "*"}

// String is plural, plural.group or plural.version.group, as a rules file spells it.
func (r Resource) String() string {
	if r.Version == "" {
		return r.groupResource()
	}
	return strings.TrimSuffix(r.Resource+"."+r.Version+"."+r.Group, ".")
}

func (r Resource) groupResource() string {
	if r.Group == "" {
		return r.Resource
	}
	return r.Resource + "." + r.Group
}

func (r Resource) sameType(other Resource) bool {
	return r.Group == other.Group && r.Resource == other.Resource
}

// typesSyntax is resourcesSyntax, or else "*", for which it calls every.
func typesSyntax(into *[]Resource, every func()) value {
	types := resourcesSyntax(into)
	return value{types.schema, func(p *parser, n *yaml.Node) {
		if n.Value == "*" {
			every()
		} else {
			types.read(p, n)
		}
	}}
}

// resourcesSyntax is one type or a list. Types with errors are left out.
func resourcesSyntax(into *[]Resource) value {
	one := func(r *Resource) value {
		return resourceSyntax(r).then(func(p *parser, n *yaml.Node) {
			if slices.ContainsFunc(*into, r.sameType) {
				p.Errorf(n, "%s is listed twice", r.groupResource())
				return
			}
			*into = append(*into, *r)
			p.claimVersion(n, *r)
		})
	}
	return either(yaml.SequenceNode, nonEmpty(list(new([]Resource), one)), one(new(Resource)))
}

var versionPattern = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)

func resourceSyntax(r *Resource) value {
	spelledOut := mapping(func(f *form) {
		f.optional("group", `The API group; "" is the core group.`, freeText(&r.Group))
		f.optional("version", "Default: the version that the server prefers.", literal(&r.Version))
		f.required("resource", "The plural.", literal(&r.Resource))
		f.check(func(p *parser, n *yaml.Node) { p.resolveResource(n, r, f.has("group")) })
	})
	var text string
	dotted := literal(&text).then(func(p *parser, n *yaml.Node) {
		r.Resource, r.Group, _ = strings.Cut(text, ".")
		if version, group, _ := strings.Cut(r.Group, "."); versionPattern.MatchString(version) {
			r.Version, r.Group = version, group
		}
		p.resolveResource(n, r, r.Group != "")
	}).describedBy(jsonSchema{"type": "string", "minLength": 1})
	return either(yaml.MappingNode, spelledOut, dotted)
}

// resolveResource gives a built-in type its plural and group, and refuses what no cluster could serve.
func (p *parser) resolveResource(n *yaml.Node, r *Resource, hasGroup bool) {
	written := quoted(r.String())
	if !hasGroup {
		if b, found := findBuiltin(func(b *Builtin) bool { return b.spelled(r.Resource) }); found {
			r.Group, r.Resource = b.Group, b.Resource.Resource
		}
	}
	_, known := FindBuiltin(r.Group, r.Resource)
	switch {
	case r.Version != "" && validation.IsDNS1035Label(r.Version) != nil:
		p.Errorf(n, "%s is not a version such as v1 or v2beta1", quoted(r.Version))
	case known:
	case strings.Contains(r.Resource, "*"):
		p.Errorf(n, `"*" stands alone: it cannot be in a list or a name`)
	case !hasGroup:
		p.Errorf(n, "unknown built-in type %s%s", written, orElse(nearestBuiltin(*r), "; a custom type is written plural.group"))
	// A CRD's group has a dot, so a group without one can only be built in.
	case isBuiltinGroup(r.Group) || !strings.Contains(r.Group, "."):
		if near := nearestBuiltin(*r); near != "" || r.Version == "" {
			p.Errorf(n, "unknown built-in type %s%s", written, orElse(near, "; if it is newer than tend, write it with its version, as plural.version.group"))
		} else {
			p.Warnf(n, "%s is not a built-in type that tend knows; the rule waits until the cluster serves it", written)
		}
	case validation.IsDNS1035Label(r.Resource) != nil || validation.IsDNS1123Subdomain(r.Group) != nil:
		p.Errorf(n, "%s is not a type: write plural.group in lower case, as `kubectl api-resources -o name` prints it", written)
	default:
		if b, found := findBuiltin(func(b *Builtin) bool {
			return b.spelled(r.Resource) && b.Group != "" && suggest.Nearest(r.Group, []string{b.Group}) != ""
		}); found {
			p.Warnf(n, "%s is taken for a custom type; did you mean %q?", written, b.groupResource())
		}
	}
}

func orElse(suggestion, advice string) string {
	if suggestion == "" {
		return advice
	}
	return fmt.Sprintf("; did you mean %q?", suggestion)
}

// nearestBuiltin is the built-in type that r is most likely a slip for, or "".
func nearestBuiltin(r Resource) string {
	if b, found := findBuiltin(func(b *Builtin) bool { return b.Group == r.Group && b.spelled(r.Resource) }); found {
		return b.groupResource()
	}
	// This also takes batch/v1/jobs and the like.
	name := r.Resource[strings.LastIndex(r.Resource, "/")+1:]
	var spellings []string
	for _, b := range builtins {
		spellings = append(spellings, b.Resource.Resource, b.Kind)
	}
	for _, spelling := range []string{name, suggest.Nearest(name, spellings)} {
		if b, found := findBuiltin(func(b *Builtin) bool { return b.spelled(spelling) }); found {
			return b.groupResource()
		}
	}
	return ""
}
