package rules

import (
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// setState is what the rules read so far have claimed.
type setState struct {
	names      map[string]Position
	finalizers map[string][]finalizerClaim
	versions   map[Resource]versionClaim
}

type finalizerClaim struct {
	rule    *Rule
	adopted bool
}

type versionClaim struct {
	version  string
	position Position
}

func newSetState() setState {
	return setState{names: map[string]Position{}, finalizers: map[string][]finalizerClaim{}, versions: map[Resource]versionClaim{}}
}

func (p *parser) claimName(n *yaml.Node) {
	if first, taken := p.names[p.rule.Name]; taken {
		p.Errorf(n, "another rule has this name, at %s", first)
		return
	}
	p.names[p.rule.Name] = p.Position(n)
}

// claimFinalizer keeps one rule from releasing a finalizer before another rule's cleanup has run.
func (p *parser) claimFinalizer(n *yaml.Node, finalizer string, adopted bool) {
	for _, other := range p.finalizers[finalizer] {
		if adopted && other.adopted || !shareType(p.rule, other.rule) {
			continue
		}
		if adopted || other.adopted {
			p.Warnf(n, "this rule and rule %s both release %s from one type, so the first to finish may skip the other's cleanup", other.rule.Name, quoted(finalizer))
			continue
		}
		p.Errorf(n, "rule %s already adds %s to the same type; give each rule its own finalizer", other.rule.Name, quoted(finalizer))
		return
	}
	p.finalizers[finalizer] = append(p.finalizers[finalizer], finalizerClaim{p.rule, adopted})
}

// Claims keeps sets that were loaded apart from sharing what the rules of one set may not.
type Claims struct{ setState }

// NewClaims returns Claims of no set.
func NewClaims() Claims { return Claims{newSetState()} }

// Add takes the claims of a set, which may be nil. It takes none if another set has made one of them.
func (c Claims) Add(set *Set) error {
	if set == nil {
		return nil
	}
	for _, rule := range set.Rules {
		if message := c.clash(rule); message != "" {
			return Diagnostics{{Position: rule.Position, Rule: rule.Name, Message: message}}
		}
	}
	for _, rule := range set.Rules {
		for _, name := range append([]string{rule.Name}, rule.RenamedFrom...) {
			c.names[name] = rule.Position
		}
		for _, finalizer := range rule.AddedFinalizers() {
			c.finalizers[finalizer] = append(c.finalizers[finalizer], finalizerClaim{rule: rule})
		}
	}
	return nil
}

func (c Claims) clash(rule *Rule) string {
	for _, name := range append([]string{rule.Name}, rule.RenamedFrom...) {
		if first, taken := c.names[name]; taken {
			return fmt.Sprintf("the name %s belongs to a rule in force, at %s", name, first)
		}
	}
	for _, finalizer := range rule.AddedFinalizers() {
		for _, other := range c.finalizers[finalizer] {
			if shareType(rule, other.rule) {
				return fmt.Sprintf("rule %s, at %s, already adds %q to the same type; give each rule its own finalizer", other.rule.Name, other.rule.Position, finalizer)
			}
		}
	}
	return ""
}

// AddedFinalizers lists those of the rule's addFinalizer actions.
func (r *Rule) AddedFinalizers() (added []string) {
	for _, action := range r.Actions {
		if add, is := action.Verb.(*AddFinalizer); is {
			added = append(added, add.Finalizer)
		}
	}
	return added
}

func shareType(a, b *Rule) bool {
	return a.Wildcard || b.Wildcard || slices.ContainsFunc(a.Resources, func(r Resource) bool {
		return slices.ContainsFunc(b.Resources, r.sameType)
	})
}

func (p *parser) claimVersion(n *yaml.Node, r Resource) {
	builtin, _ := FindBuiltin(r.Group, r.Resource)
	version := cmp.Or(r.Version, builtin.Version)
	if version == "" {
		return
	}
	r.Version = ""
	switch first, named := p.versions[r]; {
	case !named:
		p.versions[r] = versionClaim{version, p.Position(n)}
	case first.version != version:
		p.Warnf(n, "%s is named at two versions, %s here and %s at %s; each is watched and visited separately", r, version, first.version, first.position)
	}
}
