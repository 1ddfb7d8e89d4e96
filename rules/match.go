package rules

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubetend/tend/rules/expr"
)

func matchSyntax(m *Match) value {
	return nonEmpty(mapping(func(f *form) {
		f.optional("namespaces", "Globs: only objects in these namespaces.", nonEmpty(list(&m.Namespaces, namespaceGlob)))
		f.optional("excludeNamespaces", "Globs: no objects in these namespaces.", nonEmpty(list(&m.ExcludeNamespaces, namespaceGlob)))
		f.optional("names", "Globs: only objects with these names.", nonEmpty(list(&m.Names, glob)))
		f.optional("labelSelector", "The labels that objects must have.", fixedSelector(&m.Labels).then(func(p *parser, _ *yaml.Node) {
			p.rule.Reads.Merge(expr.Reads{Object: labelsRead(m.Labels)})
		}))
		f.optional("namespaceSelector", `The labels that their Namespace must have, or "*" for any.`, namespaceSelectorSyntax(m))
		f.optional("fieldSelector", "As kubectl --field-selector takes it.", fieldSelectorSyntax(&m.Fields))
	}))
}

func namespaceSelectorSyntax(m *Match) value {
	selector := fixedSelector(&m.NamespaceLabels).then(func(p *parser, _ *yaml.Node) {
		p.rule.Reads.Merge(expr.Reads{Namespace: labelsRead(m.NamespaceLabels)})
		if p.rule.hasSubject("namespaces") {
			p.rule.Reads.Merge(expr.Reads{Object: labelsRead(m.NamespaceLabels)})
		}
	})
	return value{selector.schema, func(p *parser, n *yaml.Node) {
		if n.Value != "*" {
			selector.read(p, n)
		}
	}}
}

// narrow makes the match of a recipe's rule, which has neither namespaces nor fields, ask for more.
func (m *Match) narrow(more Match) {
	m.Namespaces, m.Fields, m.AlsoNames = more.Namespaces, more.Fields, more.Names
	if m.Names == nil {
		m.Names, m.AlsoNames = more.Names, nil
	}
	m.ExcludeNamespaces = slices.Concat(m.ExcludeNamespaces, more.ExcludeNamespaces)
	m.Labels, m.NamespaceLabels = bothSelectors(m.Labels, more.Labels), bothSelectors(m.NamespaceLabels, more.NamespaceLabels)
}

func bothSelectors(a, b labels.Selector) labels.Selector {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	requirements, _ := b.Requirements()
	return a.Add(requirements...)
}

func (r *Rule) hasSubject(groupResource string) bool {
	return slices.ContainsFunc(r.Resources, func(subject Resource) bool { return subject.groupResource() == groupResource })
}

func labelsRead(selector labels.Selector) *expr.Fields {
	read := &expr.Fields{}
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		read.Add("metadata", "labels", requirement.Key())
	}
	return read
}

func glob(into *string) value {
	return parsed(nonEmptyScalar(), func(pattern string) error {
		*into = pattern
		// A shell's [!a] would here match just what it is meant to leave out.
		if _, err := path.Match(pattern, ""); err != nil || strings.Contains(pattern, "[!") {
			return fmt.Errorf("%s is not a valid glob: use *, ?, [a-z] and [^a-z]", quoted(pattern))
		}
		return nil
	})
}

var namespacePattern = regexp.MustCompile(`^([-a-z0-9*?]|\[\^?[-a-z0-9\\]+\])+$`)

// namespaceGlob refuses what no namespace can match: as an exclusion, it would protect nothing.
func namespaceGlob(into *string) value {
	return glob(into).then(func(p *parser, n *yaml.Node) {
		if !namespacePattern.MatchString(*into) {
			p.Errorf(n, "%s can match no namespace: give one name or glob (*, ?, [a-z], [^a-z]) for each entry, in lower case; it is not a regular expression", quoted(*into))
		}
	})
}
