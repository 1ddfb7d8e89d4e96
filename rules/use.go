package rules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/expr"
	"github.com/kubetend/tend/rules/params"
	"github.com/kubetend/tend/rules/recipe"
	"github.com/kubetend/tend/rules/yamldoc"
)

// use is an entry of `rules` that stands for the rules of a recipe.
type use struct {
	// node has the file's variables that its when reads.
	node   *yaml.Node
	recipe *recipe.Recipe
	name   string
	params params.List
	dryRun bool
}

// usedRule is what a rule of a recipe keeps of its `use`.
type usedRule struct {
	recipe string
	// match is nil if it has none, or if it does not apply to this rule.
	match *yaml.Node
	// condition, limit and logic are what the user has written that bears on each of the rule's hashes.
	condition, limit, logic []*yaml.Node
}

func (u *use) syntax() value {
	// These are read with each of the recipe's rules.
	later := func(v value) value { return value{v.schema, func(*parser, *yaml.Node) {}} }
	var name string
	return mapping(func(f *form) {
		f.required("use", "A built-in recipe, whose rules this entry stands for.", literal(&name).then(func(p *parser, n *yaml.Node) {
			var err error
			if u.recipe, err = recipe.Find(name); err != nil {
				p.Errorf(n, "%v", err)
			}
		}).describedBy(jsonSchema{"enum": recipe.Names()}))
		f.optional("with", "Sets the recipe's parameters.", value{func() jsonSchema { return jsonSchema{"type": "object"} }, func(p *parser, n *yaml.Node) {
			p.is(n, yaml.MappingNode)
		}})
		f.optional("name", "Goes before the names of its rules, so that a recipe can be used twice.", label(&u.name))
		f.optional("description", "Free text.", freeText(new(string)))
		f.optional("match", "Narrows the recipe.", later(matchSyntax(&Match{})))
		f.optional("when", "CEL: narrows the recipe.", value{nonEmptyScalar, func(p *parser, n *yaml.Node) { p.isText(n) }})
		f.optional("limit", "Replaces these fields of the recipe's limits.", nonEmpty(value{
			func() jsonSchema { return limitSyntax(&Limit{}).schema().with("dependencies", jsonSchema{}) },
			func(p *parser, n *yaml.Node) { p.is(n, yaml.MappingNode) },
		}))
		f.optional("dryRun", "Report what the recipe would do, and write nothing.", boolean(&u.dryRun))
	})
}

// expandUse adds the rules of a recipe. What is wrong in them is reported at the entry's `use`, or at the value in its `with`.
func (x *expander) expandUse(entry writtenRule, ownVariables *yaml.Node) {
	u, at := &use{node: entry.node}, child(entry.node, "use")
	valid := x.Succeeds(func() {
		if entry.params != nil {
			for _, n := range u.expressions() {
				entry.params.InExpression(n)
			}
		}
		written := *u.node
		if ownVariables == nil {
			written.Content = without(u.node, "variables").Content
		}
		u.syntax().read(&parser{Report: &x.Report, field: "an entry with use"}, &written)
	})
	if !valid || !x.Succeeds(func() { u.setParams(&x.Report) }) {
		return
	}
	id := [2]string{u.name, u.recipe.Name}
	if first, taken := x.used[id]; taken {
		x.Errorf(at, "%s is already used at %s: give this entry a name of its own", u.recipe.Name, first)
		return
	}
	x.used[id] = x.Position(at)
	for _, original := range child(u.recipe.Root, "rules").Content {
		if !x.Grow(original, at) {
			return
		}
		rule := yamldoc.CopyTo(original, at)
		x.shareVariables(yamldoc.CopyTo(cmp.Or(child(u.recipe.Root, "variables"), &yaml.Node{}), at), rule)
		written := writtenRule{file: entry.file, node: rule, use: u.identify(rule)}
		written.params = &params.Substitution{Params: u.params, Reader: x.Reader, BlameGiven: true}
		written.params.InRule(rule)
		if !slices.Contains(u.recipe.Finishing, childText(rule, "name")) {
			u.narrow(rule, written.use)
			u.limit(rule, written.use)
		}
		yamldoc.Put(rule, "name", yamldoc.Text(u.prefix()+childText(rule, "name"), cmp.Or(child(u.node, "name"), at)))
		yamldoc.Put(rule, "dryRun", &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: strconv.FormatBool(u.dryRun)})
		x.add(written)
	}
}

func (u *use) prefix() string {
	if u.name == "" {
		return ""
	}
	return u.name + "-"
}

// expressions are the entry's when, and the variables that it reads.
func (u *use) expressions() (all []*yaml.Node) {
	if when := child(u.node, "when"); when != nil {
		all = append(all, when)
	}
	for _, n := range entries(child(u.node, "variables")) {
		all = append(all, n)
	}
	return all
}

func (u *use) setParams(report *yamldoc.Report) {
	u.params = u.recipe.Params()
	for key, value := range entries(child(u.node, "with")) {
		if p := u.params.Find(key.Value); p != nil {
			p.Set(report, value)
		} else {
			report.Errorf(key, "%s has an %s", u.recipe.Name, u.params.Unknown(key.Value))
		}
	}
	for _, p := range u.params {
		if p.Default == nil && p.Given == nil {
			report.Errorf(cmp.Or(child(u.node, "with", p.Name), child(u.node, "use")), "%s needs with.%s. %s", u.recipe.Name, p.Name, p.Description)
		}
	}
	u.params = append(u.params, &params.Param{Name: recipe.Prefix, Default: yamldoc.Text(u.prefix(), u.node)})
}

// identify notes what a rule's hashes are made of. The recipe's own text is no part of them: a new release
// only ever spares more, so the timers and halts of the last one go on.
func (u *use) identify(rule *yaml.Node) *usedRule {
	used := &usedRule{recipe: u.recipe.Name}
	var inCondition []string
	for _, key := range conditionKeys {
		inCondition = append(inCondition, membersIn(cmp.Or(child(rule, key), &yaml.Node{}), "params")...)
	}
	byName := slices.SortedFunc(slices.Values(u.params), func(a, b *params.Param) int { return cmp.Compare(a.Name, b.Name) })
	for _, p := range byName {
		if p.Given == nil || p.Default != nil && (hasher{}).canonical(p.Given) == (hasher{}).canonical(p.Default) {
			continue
		}
		setting := []*yaml.Node{yamldoc.Text(p.Name, p.Given), p.Given}
		used.logic = append(used.logic, setting...)
		if slices.Contains(inCondition, p.Name) {
			used.condition = append(used.condition, setting...)
		}
	}
	return used
}

// narrow adds the entry's match and when to a rule. The file's variables get names that no recipe has.
func (u *use) narrow(rule *yaml.Node, used *usedRule) {
	if used.match = child(u.node, "match"); used.match != nil {
		used.condition = append(used.condition, used.match)
	}
	when := child(u.node, "when")
	if when == nil {
		return
	}
	define := func(name string, written *yaml.Node) {
		n := yamldoc.Copy(written)
		if membersIn(n, "variables") != nil {
			n = yamldoc.Text(expr.ReplaceMembers(celSource(n), "variables", func(m expr.Member) string { return "variables.file_" + m.Name }), n)
		}
		yamldoc.Put(yamldoc.Section(rule, "variables"), name, n)
		used.condition = append(used.condition, n)
	}
	define("when", when)
	for _, name := range slices.Sorted(slices.Values(keysOf(child(u.node, "variables")))) {
		define("file_"+name, child(u.node, "variables", name))
	}
	combined := "variables.when"
	if own := child(rule, "when"); own != nil {
		combined += " && (" + strings.TrimSpace(own.Value) + ")"
	}
	yamldoc.Put(rule, "when", yamldoc.Text(combined, when))
}

// limit merges the entry's limit into a rule's. Where the recipe removes, its other rules take only writes.
func (u *use) limit(rule *yaml.Node, used *usedRule) {
	limit := child(u.node, "limit")
	if limit != nil && !writesRemoval(rule) && writesRemoval(u.recipe.Root) {
		if child(limit, "writes") == nil {
			return
		}
		limit = without(limit, "deletes", "haltAbove", "within")
	}
	for key, value := range entries(limit) {
		merged := yamldoc.Section(rule, "limit")
		merged.Content = slices.Concat(without(merged, key.Value).Content, []*yaml.Node{key, value})
	}
	if limit != nil {
		used.limit = append(used.limit, limit)
	}
}

func writesRemoval(root *yaml.Node) (found bool) {
	walk(root, func(n *yaml.Node) {
		found = found || child(n, "delete") != nil || child(n, "deleteExpired") != nil || child(n, "evict") != nil
	})
	return found
}

// narrowBy adds the match beside `use` to that of the recipe's rule.
func (p *parser) narrowBy(match *yaml.Node) {
	var more Match
	p.field = "match"
	matchSyntax(&more).read(p, match)
	for _, name := range more.Namespaces {
		if slices.Contains([]string{"kube-system", "kube-public", "kube-node-lease"}, name) {
			p.Errorf(child(match, "namespaces"), "match beside use only narrows, and no recipe reaches %s: copy the rules that `tend recipes --expand` prints", name)
		}
	}
	p.rule.Match.narrow(more)
}

// stampUsed replaces the hashes that stamp has made of a recipe's text.
func (h hasher) stampUsed(r *Rule, used *usedRule) {
	text := func(nodes []*yaml.Node) string {
		return h.canonical(&yaml.Node{Kind: yaml.SequenceNode, Content: nodes})
	}
	r.Recipe = used.recipe
	r.ConditionHash = shortHash("use " + used.recipe + text(used.condition))
	r.LimitHash = shortHash(r.ConditionHash + text(used.limit))
	r.LogicHash = shortHash(r.LimitHash + text(used.logic))
	r.Digest += r.LogicHash
}
