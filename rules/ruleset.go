package rules

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// RuleSetAPIVersion is that of a team's own rules.
	RuleSetAPIVersion = "kubetend.io/v1alpha1"
	// RuleSetKind is their kind.
	RuleSetKind = "RuleSet"
	// RuleSetInstance is the instance that the RuleSets of one namespace make.
	RuleSetInstance = "rulesets"
	// RuleSetAccount is the ServiceAccount of that namespace which they act as.
	RuleSetAccount = "tend-ruleset"

	// MaxBuiltByTeam is in bytes. Each variable is an evaluation of its own, so only a sum bounds a chain of them.
	MaxBuiltByTeam = 16 << 20
)

// RuleSetUser is the user name of a namespace's RuleSetAccount.
func RuleSetUser(namespace string) string {
	return "system:serviceaccount:" + namespace + ":" + RuleSetAccount
}

// Team marks a Set that is made of RuleSets. Namespace is empty if their manifests leave it out.
type Team struct {
	Namespace string
	// Suspend has spec.suspend, by the name of each RuleSet whose manifest sets it.
	Suspend map[string]bool
}

// MaxBuilt bounds the bytes that the rule's expressions build for one object. Zero is no bound.
func (r *Rule) MaxBuilt() int {
	if r.RuleSet == "" {
		return 0
	}
	return MaxBuiltByTeam
}

// ruleSetName is the metadata of a RuleSet. It is zero for other rules.
type ruleSetName struct{ namespace, name string }

func (d *finder) readRuleSet(n *yaml.Node) {
	d.refuseHiddenRules(n, "spec", "metadata", "status")
	name, spec := ruleSetName{childText(n, "metadata", "namespace"), childText(n, "metadata", "name")}, child(n, "spec")
	if name.name == "" || child(spec, "rules") == nil {
		d.Errorf(n, "a RuleSet needs metadata.name and spec.rules")
		return
	}
	d.refuseRespelt(spec)
	d.refuseConvertedParams(spec)
	var suspend *bool
	if written := child(spec, "suspend"); written != nil {
		suspend = new(bool)
		boolean(suspend).read(&parser{Report: &d.Report, field: "suspend"}, written)
	}
	before := len(d.documents)
	rest := without(spec, "suspend")
	rest.Line, rest.Column = spec.Line, spec.Column
	d.readRulesDocument(rest)
	for _, read := range d.documents[before:] {
		read.ruleSet, read.manifest, read.suspend = name, n, suspend
	}
}

// team is nil unless there are RuleSets. They run under another identity than any other rules, so they load alone.
func (d *finder) team() *Team {
	at := slices.IndexFunc(d.documents, func(read *document) bool { return read.manifest != nil })
	if at < 0 {
		return nil
	}
	first := d.documents[at]
	if slices.ContainsFunc(d.documents, func(read *document) bool {
		return read.manifest == nil || read.ruleSet.namespace != first.ruleSet.namespace
	}) {
		d.File = first.file
		d.Errorf(first.manifest, "a RuleSet can be loaded only with other RuleSets of its namespace")
	}
	team := &Team{Namespace: first.ruleSet.namespace, Suspend: map[string]bool{}}
	for _, read := range d.documents {
		if read.suspend != nil {
			team.Suspend[read.ruleSet.name] = *read.suspend
		}
	}
	return team
}

// A RuleSet may use only what is listed here, so whatever the format gains is refused until it is added.
var (
	teamRuleKeys = []string{
		"name", "renamedFrom", "description", "resource", "match", "variables", "related", "when", "keep", "for",
		"window", "limit", "dryRun", "reportTo", "actions", "status",
	}
	teamLookupKeys = []string{"resource", "namespace", "name", "labelSelector", "owned", "uses", "where"}
	teamVerbs      = []string{"deleteExpired", "delete", "evict", "setCondition", "removeCondition", "patch", "create", "apply", "event", "job", "wait"}
)

const (
	hangsNamespace = "a deleted namespace loses its RoleBindings first, and a finalizer would then hang it"
	looksElsewhere = "it has to search other namespaces"
)

// whyNotForTeams only words a refusal.
var whyNotForTeams = map[string]string{
	"rbac": "the team grants the account its permissions itself", "http": "the call would come from tend's network, with tend's secrets",
	"addFinalizer": hangsNamespace, "cleanup": hangsNamespace, "mentions": looksElsewhere, "mayRead": looksElsewhere,
}

// confinement refuses what a RuleSet may not say. The API server enforces the rest, computed namespaces included.
type confinement struct {
	review
	namespace string
}

func (c confinement) check(rule *yaml.Node) {
	for key := range entries(rule) {
		c.allow(key, key.Value, teamRuleKeys)
	}
	if c.rule.Wildcard {
		c.checkTypes(child(rule, "resource"), []Resource{EveryType})
	}
	c.checkTypes(child(rule, "resource"), c.rule.Resources)
	for _, pattern := range c.rule.Match.Namespaces {
		if own, _ := path.Match(pattern, c.namespace); !own {
			c.refuseNamespace(rule, pattern)
		}
	}
	for name, lookup := range entries(child(rule, "related")) {
		for key := range entries(lookup) {
			c.allow(key, key.Value, teamLookupKeys)
		}
		c.checkTypes(name, c.rule.Related[name.Value].Resources)
		c.checkNamespace(child(lookup, "namespace"))
	}
	for _, a := range c.rule.AllActions() {
		n := c.nodes[a]
		c.allow(n, a.Verb.Name(), teamVerbs)
		c.checkNamespace(child(n, a.Verb.Name(), "namespace"))
		c.checkNamespace(child(n, a.Verb.Name(), "object", "metadata", "namespace"))
		c.checkArchive(n, a)
		if made := a.Creates(); made != nil {
			c.checkTypes(n, []Resource{resourceOfKind(made.APIVersion, made.Kind)})
		}
	}
}

func (c confinement) allow(n *yaml.Node, word string, allowed []string) {
	if !slices.Contains(allowed, word) {
		c.Errorf(n, "%s", strings.TrimSuffix("a RuleSet cannot use "+word+": "+whyNotForTeams[word], ": "))
	}
}

func (c confinement) checkTypes(n *yaml.Node, types []Resource) {
	for _, t := range types {
		if t == EveryType {
			c.Errorf(n, `a RuleSet cannot use "*": name the types, which its account must be allowed to watch`)
		} else if b, known := FindBuiltin(t.Group, t.Resource); known && !b.Namespaced {
			c.Errorf(n, "a RuleSet cannot use %s: they are cluster-scoped", t.groupResource())
		}
	}
}

// checkArchive refuses an archive that promises volumes.
func (c confinement) checkArchive(n *yaml.Node, a *Action) {
	for _, req := range a.Effects().Requests() {
		if req.Archive != nil && !req.Archive.Default && req.Archive.Volumes && !req.Only.Unmet &&
			slices.ContainsFunc(c.rule.TypesOf(req, a), func(removed Resource) bool { return mayBe(removed, claimTakers) }) {
			c.Errorf(n, "a RuleSet can keep no volume, so a claim's data goes with it: to archive just the objects, write archive: {keepFor: ..., volumes: false}")
		}
	}
}

func (c confinement) checkNamespace(n *yaml.Node) {
	if n != nil && n.Value != c.namespace && !strings.Contains(n.Value, "${") {
		c.refuseNamespace(n, n.Value)
	}
}

func (c confinement) refuseNamespace(n *yaml.Node, other string) {
	if c.namespace != "" || other == "*" {
		c.Errorf(n, "a RuleSet covers only its own namespace, not %s", quoted(other))
	}
}
