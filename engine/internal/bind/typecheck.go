package bind

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/typecheck"
)

// Findings are what the schemas of types say against the rules.
type Findings struct {
	// Errors are comparisons that can never be equal, and unknown fields in a rule that can remove. A rule does nothing on a type for which it has one.
	Errors rules.Diagnostics
	// Warnings are other unknown fields, and schemas that could not be had.
	Warnings rules.Diagnostics
}

// Findings returns what binding found, in the order of the rules.
func (p *Program) Findings() Findings { return p.findings }

// typeCheck tests one rule against the schemas of its types.
type typeCheck struct {
	program *binder
	rule    *Rule
	schemas map[*kube.Type]schemaResult
	// unread is the first schema that the checks at hand needed, and that may yet be had.
	unread error
	// asksServer is set once the built-in schemas have lacked a field.
	asksServer bool
	// others are the types of the inputs besides the object.
	others map[string][]typecheck.Source
}

type schemaResult struct {
	schema *typecheck.Schema
	err    error
}

// checkTypes takes from a rule the subject types on which one of its comparisons can never be equal.
// Such a comparison with != would select every object. So might a misspelt field, which takes all types from a rule that can remove.
func (p *binder) checkTypes(rule *Rule) {
	if len(rule.Subjects) == 0 || len(rule.Uses) == 0 {
		return
	}
	c := &typeCheck{program: p, rule: rule, schemas: map[*kube.Type]schemaResult{}, others: map[string][]typecheck.Source{}}
	c.others[typecheck.Namespace] = c.sourcesNamed([]rules.Resource{{Version: "v1", Resource: "namespaces"}})
	for name, lookup := range rule.Related {
		c.others[typecheck.Lookup(name)] = c.sourcesNamed(lookup.Resources)
	}
	for name := range rule.Children {
		c.others[typecheck.Lookup(name)] = c.sources(rule.Lookups[name].All, nil)
	}
	all := c.sources(rule.Subjects, rule.Resources)
	// A rule that tests the kind may have a comparison for each of its types.
	testsKind := slices.ContainsFunc(rule.Uses, func(use *typecheck.Use) bool {
		return (use.Key() == "kind" || use.Key() == "apiVersion") && use.Holder() == typecheck.Object
	})
	inputs := maps.Clone(c.others)
	for name, lookup := range rule.Related {
		inputs[typecheck.Lookup(name)] = slices.Concat(inputs[typecheck.Lookup(name)], c.formerVersions(p.resolveAll(lookup.Resources).All))
	}
	inputs[typecheck.Object] = c.everySubject(all)
	misspelt := c.fields(inputs)
	var sound []*kube.Type
	var err error
	for i, t := range rule.Subjects {
		if !testsKind {
			err = c.comparisons(all[i : i+1])
		} else if i == 0 {
			err = c.comparisons(all)
		}
		if err := cmp.Or(err, misspelt); err != nil {
			rule.unbound = append(rule.unbound, Unbound{rule.Name, rules.Resource{Group: t.Group, Resource: t.Resource}, fmt.Errorf("%w; the rule does nothing on %s", err, t)})
		} else {
			sound = append(sound, t)
		}
	}
	rule.Subjects = sound
}

// everySubject is the types that a field of the object may be of. With none, it may be any field.
func (c *typeCheck) everySubject(served []typecheck.Source) []typecheck.Source {
	omitted := c.sourcesNamed(c.rule.Omitted)
	// The field may be one of a type that is yet to come.
	if c.rule.Wildcard || len(served)+len(omitted) < len(c.rule.Resources)+len(c.rule.Omitted) {
		return nil
	}
	return slices.Concat(served, omitted, c.formerVersions(c.rule.Subjects))
}

// formerVersions are those at which the rule used to read some types. A field that only a new version
// lacks is no misspelling: the ledger halts the rule's removals for it, and its cleanups go on.
func (c *typeCheck) formerVersions(types []*kube.Type) (sources []typecheck.Source) {
	for _, t := range types {
		former := *t
		former.Version = c.program.Guards.Ledger.FormerVersion(c.rule.Rule, t)
		if former.Version != "" && c.program.Schema != nil {
			schema, _ := c.program.Schema(kube.Intern(former)) // One that is gone may have had any field.
			sources = append(sources, typecheck.Source{Name: t.String(), Schema: func() *typecheck.Schema { return schema }})
		}
	}
	return sources
}

func (c *typeCheck) sourcesNamed(resources []rules.Resource) []typecheck.Source {
	return c.sources(c.program.resolveAll(resources).All, resources)
}

func (c *typeCheck) sources(types []*kube.Type, named []rules.Resource) (sources []typecheck.Source) {
	for _, t := range types {
		// Files have each type at one version, whichever the rule names.
		for _, resource := range named {
			if resource.Group == t.Group && resource.Resource == t.Resource && len(named) == len(types) && resource.Version != "" {
				versioned := *t
				versioned.Version = resource.Version
				t = kube.Intern(versioned)
			}
		}
		sources = append(sources, typecheck.Source{Name: t.String(), Schema: func() *typecheck.Schema { return c.schemaOf(t) }})
	}
	return sources
}

func (c *typeCheck) schemaOf(t *kube.Type) *typecheck.Schema {
	found, known := c.schemas[t]
	if !known && c.program.Schema != nil {
		found.schema, found.err = c.program.Schema(t)
		if found.err != nil {
			found.schema = nil
			note(&c.program.findings.Warnings, rules.Diagnostic{
				Position: c.rule.Position, Rule: c.rule.Name, Message: fmt.Sprintf("the fields of %s were not checked: %v", t, found.err),
			})
		}
		c.schemas[t] = found
	}
	if found.err != nil && !errors.Is(found.err, typecheck.ErrNoSchema) {
		c.unread = cmp.Or(c.unread, fmt.Errorf("cannot read the schema of %s: %w", t, found.err))
	}
	if c.asksServer && found.schema != nil && found.schema.Served != nil {
		return cmp.Or(found.schema.Served(), found.schema)
	}
	return found.schema
}

func (c *typeCheck) checker(subjects []typecheck.Source) *typecheck.Checker {
	c.others[typecheck.Object] = subjects
	return typecheck.NewChecker(c.others)
}

// comparisons returns why the rule must not run on objects of these types.
func (c *typeCheck) comparisons(subjects []typecheck.Source) (first error) {
	checker := c.checker(subjects)
	removes := c.rule.Removes()
	c.unread = nil
	for _, use := range c.rule.Uses {
		if removes {
			checker.Unknown(use) // A schema that this needs and cannot get might show a misspelling.
		}
		if message := checker.Mismatch(use); message != "" {
			d := c.diagnostic(use, message)
			note(&c.program.findings.Errors, d)
			first = cmp.Or(first, fmt.Errorf("%s: %s", d.Position, message))
		}
	}
	if first == nil && removes {
		return c.unread
	}
	return first
}

// fields reports the fields that no type has. It returns why a rule that can remove must not run.
func (c *typeCheck) fields(inputs map[string][]typecheck.Source) (first error) {
	checker := typecheck.NewChecker(inputs)
	var reported []string
	for _, use := range c.rule.Uses {
		message, near := checker.Unknown(use)
		if message != "" && !c.asksServer {
			// The server may be newer than tend.
			c.asksServer, checker = true, typecheck.NewChecker(inputs)
			message, near = checker.Unknown(use)
		}
		if near != "" {
			c.rule.NearFields[use.Field.Path()] = near
		}
		if message == "" || slices.Contains(reported, message) {
			continue
		}
		reported = append(reported, message)
		d := c.diagnostic(use, message)
		if !c.rule.Removes() {
			note(&c.program.findings.Warnings, d)
			continue
		}
		// The message may have advice already, and condition() reads fields that the text does not spell.
		if !strings.Contains(message, ";") && strings.Contains(use.At.Source, use.Key()) {
			d.Message += fmt.Sprintf("; if a type may lack it, write [?'%s']", use.Key())
		}
		note(&c.program.findings.Errors, d)
		first = cmp.Or(first, fmt.Errorf("%s: %s", d.Position, d.Message))
	}
	return first
}

func (c *typeCheck) diagnostic(use *typecheck.Use, message string) rules.Diagnostic {
	at := use.At
	return rules.Diagnostic{
		Position: rules.Position{File: at.File, Line: at.Line, Column: at.Column}, Rule: c.rule.Name, Message: message, Source: at.Source,
	}
}

func note(list *rules.Diagnostics, d rules.Diagnostic) {
	if !slices.Contains(*list, d) {
		*list = append(*list, d)
	}
}
