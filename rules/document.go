package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubetend/tend/rules/params"
	"github.com/kubetend/tend/rules/yamldoc"
)

const (
	fileAPIVersion = "kubetend.io/v1"
	fileKind       = "Rules"
)

// finder finds the rules in documents, without compiling any.
type finder struct {
	yamldoc.Reader
	documents []*document
	settings  []settings
	// count is that of the entries of all documents.
	count int
	// anyRules is set by a list of rules, even an empty one.
	anyRules bool
	// embeddedTexts are the values of ConfigMaps that were read.
	embeddedTexts map[string]bool
}

func documentSyntax(collect func(*parser, *yaml.Node)) value {
	var ignored string
	return mapping(func(f *form) {
		f.optional("apiVersion", "The version of this format.", oneOf(&ignored, fileAPIVersion))
		f.optional("kind", "What this file is.", oneOf(&ignored, fileKind))
		f.optional("params", "Parameters, read as ${params.NAME} in values and as params.NAME in expressions.", paramsSyntax())
		f.optional("variables", "Named CEL expressions that all rules can read, as variables.NAME.", sharedVariablesSyntax())
		f.required("rules", "The rules, in the order in which they apply.", value{
			schema: func() jsonSchema {
				return jsonSchema{"type": "array", "maxItems": maxRules, "items": entrySchema()}
			},
			read: collect,
		})
	})
}

func (d *finder) collectRules(p *parser, n *yaml.Node) {
	if !p.is(n, yaml.SequenceNode) {
		return
	}
	d.anyRules = true
	if d.count+len(n.Content) > maxRules {
		d.Exceed(n.Content[maxRules-d.count], tooManyRules)
		return
	}
	d.count += len(n.Content)
}

// readDocument takes rules, a ConfigMap that has them, or any other manifest that plainly has none.
func (d *finder) readDocument(n *yaml.Node) {
	apiVersion, kind := childText(n, "apiVersion"), childText(n, "kind")
	switch items := child(n, "items"); {
	case apiVersion == RuleSetAPIVersion && kind == RuleSetKind:
		d.readRuleSet(n)
	case strings.HasPrefix(apiVersion, "kubetend.") && kind != fileKind && child(n, "spec") != nil:
		d.Errorf(n, "a RuleSet has apiVersion %s and kind %s, and this has %q and %q", RuleSetAPIVersion, RuleSetKind, apiVersion, kind)
	case apiVersion == "" || kind == "" || kind == fileKind || strings.HasPrefix(apiVersion, "kubetend."):
		d.readRulesDocument(n)
	case apiVersion == "v1" && kind == "ConfigMap":
		d.readConfigMap(n)
	case apiVersion == "v1" && strings.HasSuffix(kind, "List") && items != nil && items.Kind == yaml.SequenceNode:
		d.refuseHiddenRules(n, "items")
		for _, item := range items.Content {
			d.readDocument(item)
		}
	default:
		d.refuseHiddenRules(n)
	}
}

func (d *finder) readRulesDocument(n *yaml.Node) {
	if n.Kind == yaml.SequenceNode || child(n, "rules") == nil && (child(n, "actions") != nil || child(n, "use") != nil) {
		d.Errorf(n, `rules go in a list under the key "rules"`)
		return
	}
	p := &parser{Report: &d.Report, field: "a rules file"}
	if values := child(n, params.SettingsKey); values != nil && len(n.Content) == 2 {
		p.field = params.SettingsKey
		if p.is(values, yaml.MappingNode) {
			d.settings = append(d.settings, settings{d.File, values})
		}
		return
	}
	documentSyntax(d.collectRules).read(p, n)
	if list := child(n, "rules"); list != nil && list.Kind == yaml.SequenceNode && !d.OverLimit {
		d.documents = append(d.documents, &document{file: d.File, params: params.Read(child(n, "params")), variables: child(n, "variables"), rules: list.Content})
	}
}

var (
	rulesKey    = regexp.MustCompile(`(?m)(^|[{,]\s*)[ \t\x{feff}]*["']?rules["']?\s*:`)
	actionsKey  = regexp.MustCompile(`\bactions["']?\s*:`)
	useKey      = regexp.MustCompile(`[-{,]\s*["']?use["']?\s*:`)
	resourceKey = regexp.MustCompile(`\bresource["']?\s*:`)
)

func mentionsRule(text string) bool {
	return actionsKey.MatchString(text) && resourceKey.MatchString(text) || rulesKey.MatchString(text) && useKey.MatchString(text)
}

// readConfigMap reads the keys that the controller would, if any of them looks like rules.
func (d *finder) readConfigMap(n *yaml.Node) {
	d.refuseHiddenRules(n, "data", "metadata")
	var files [][2]*yaml.Node
	hasRules := false
	data := child(n, "data")
	if data != nil && data.Kind != yaml.MappingNode && !isNull(data) {
		d.Errorf(data, "a ConfigMap's data must be a map of file names to text")
	}
	for key, value := range entries(data) {
		switch {
		case value.Kind != yaml.ScalarNode:
			d.Errorf(value, "a ConfigMap's value must be text: put | after %s", quoted(key.Value+":"))
		case yamldoc.HasExtension(key.Value):
			files = append(files, [2]*yaml.Node{key, value})
			hasRules = hasRules || rulesKey.MatchString(value.Value) || actionsKey.MatchString(value.Value) || resourceKey.MatchString(value.Value)
		case mentionsRule(value.Value):
			d.Errorf(key, "%s seems to hold rules, but only keys that end in .yaml, .yml or .json are read", quoted(key.Value))
		}
	}
	for key := range entries(child(n, "binaryData")) {
		if yamldoc.HasExtension(key.Value) {
			d.Errorf(key, yamldoc.InBinaryData, quoted(key.Value))
		}
	}
	if !hasRules {
		return
	}
	slices.SortFunc(files, func(a, b [2]*yaml.Node) int { return strings.Compare(a[0].Value, b[0].Value) })
	// A chart hands its hooks a copy of the rules, which `helm template` prints last.
	isHook := child(n, "metadata", "annotations", "helm.sh/hook") != nil
	for _, f := range files {
		key, text := f[0].Value, f[1]
		if d.OverLimit || isHook && d.embeddedTexts[text.Value] {
			continue
		}
		d.embeddedTexts[text.Value] = true
		d.ReadEmbedded(path.Join(childText(n, "metadata", "name"), key), text, d.readRulesDocument)
	}
}

// refuseHiddenRules makes sure that skipping a manifest, but for some keys, skips no rule.
func (d *finder) refuseHiddenRules(manifest *yaml.Node, except ...string) {
	kind := childText(manifest, "kind")
	for key, value := range entries(manifest) {
		if slices.Contains(except, key.Value) {
			continue
		}
		// Roles and webhooks have "rules" of their own, but none with these keys.
		hidden := key.Value == "actions"
		for _, element := range value.Content {
			hidden = hidden || key.Value == "rules" && (child(element, "actions") != nil || child(element, "resource") != nil || child(element, "use") != nil)
		}
		walk(value, func(n *yaml.Node) {
			hidden = hidden || child(n, "actions") != nil && child(n, "resource") != nil || mentionsRule(n.Value)
		})
		if hidden {
			d.Errorf(key, `this seems to hold rules, which are not read from here in a document of kind %s; `+
				`use a ConfigMap's data, or a document of its own (after "---") with "kind: Rules" or no kind`, quoted(kind))
		}
	}
}
