package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	fileAPIVersion = "kubetend.io/v1"
	fileKind       = "Rules"
)

func documentSyntax() value {
	var ignored string
	return mapping(func(f *form) {
		f.optional("apiVersion", "The version of this format.", oneOf(&ignored, fileAPIVersion))
		f.optional("kind", "What this file is.", oneOf(&ignored, fileKind))
		f.required("rules", "The rules, in the order in which they apply.", value{
			schema: func() jsonSchema {
				return jsonSchema{"type": "array", "maxItems": maxRules, "items": ruleSyntax(&Rule{}).schema()}
			},
			read: (*parser).collectRules,
		})
	})
}

func (p *parser) collectRules(n *yaml.Node) {
	if !p.is(n, yaml.SequenceNode) {
		return
	}
	p.anyRules = true
	for _, rule := range n.Content {
		if len(p.written) == maxRules {
			p.exceed(rule, tooManyRules)
			return
		}
		p.written = append(p.written, writtenRule{p.file, rule})
	}
}

// readDocument takes rules, a ConfigMap that holds them, or any other manifest that plainly holds none.
func (p *parser) readDocument(n *yaml.Node) {
	apiVersion, kind := childText(n, "apiVersion"), childText(n, "kind")
	switch items := child(n, "items"); {
	case apiVersion == "" || kind == "" || kind == fileKind || strings.HasPrefix(apiVersion, "kubetend."):
		p.readRulesDocument(n)
	case apiVersion == "v1" && kind == "ConfigMap":
		p.readConfigMap(n)
	case apiVersion == "v1" && strings.HasSuffix(kind, "List") && items != nil && items.Kind == yaml.SequenceNode:
		p.refuseHiddenRules(n, "items")
		for _, item := range items.Content {
			p.readDocument(item)
		}
	default:
		p.refuseHiddenRules(n)
	}
}

func (p *parser) readRulesDocument(n *yaml.Node) {
	p.field = "a rules file"
	if n.Kind == yaml.SequenceNode || child(n, "rules") == nil && child(n, "actions") != nil {
		p.errorf(n, `rules go in a list under the key "rules"`)
		return
	}
	documentSyntax().read(p, n)
}

var (
	rulesKey    = regexp.MustCompile(`(?m)(^|[{,]\s*)[ \t\x{feff}]*["']?rules["']?\s*:`)
	actionsKey  = regexp.MustCompile(`\bactions["']?\s*:`)
	resourceKey = regexp.MustCompile(`\bresource["']?\s*:`)
)

func mentionsRule(text string) bool {
	return actionsKey.MatchString(text) && resourceKey.MatchString(text)
}

// readConfigMap reads the keys that the controller would, if any of them looks like rules.
func (p *parser) readConfigMap(n *yaml.Node) {
	p.refuseHiddenRules(n, "data", "metadata")
	var files [][2]*yaml.Node
	holdsRules := false
	data := child(n, "data")
	if data != nil && data.Kind != yaml.MappingNode && !isNull(data) {
		p.errorf(data, "a ConfigMap's data must be a map of file names to text")
	}
	for key, value := range entries(data) {
		switch {
		case value.Kind != yaml.ScalarNode:
			p.errorf(value, "a ConfigMap's value must be text: put | after %s", quoted(key.Value+":"))
		case hasRulesExtension(key.Value):
			files = append(files, [2]*yaml.Node{key, value})
			holdsRules = holdsRules || rulesKey.MatchString(value.Value) || actionsKey.MatchString(value.Value) || resourceKey.MatchString(value.Value)
		case mentionsRule(value.Value):
			p.errorf(key, "%s seems to hold rules, but only keys that end in .yaml, .yml or .json are read", quoted(key.Value))
		}
	}
	for key := range entries(child(n, "binaryData")) {
		if hasRulesExtension(key.Value) {
			p.errorf(key, inBinaryData, quoted(key.Value))
		}
	}
	if !holdsRules {
		return
	}
	slices.SortFunc(files, func(a, b [2]*yaml.Node) int { return strings.Compare(a[0].Value, b[0].Value) })
	metadata := child(n, "metadata")
	// A chart hands its hooks a copy of the rules, which `helm template` prints last.
	isHook := child(child(metadata, "annotations"), "helm.sh/hook") != nil
	for _, f := range files {
		key, text := f[0].Value, f[1]
		if p.overLimit || isHook && p.embeddedTexts[text.Value] {
			continue
		}
		p.embeddedTexts[text.Value] = true
		p.readFile(p.file.embedded(path.Join(childText(metadata, "name"), key), text), p.readRulesDocument)
	}
}

// refuseHiddenRules makes sure that skipping a manifest, but for some keys, skips no rule.
func (p *parser) refuseHiddenRules(manifest *yaml.Node, except ...string) {
	kind := childText(manifest, "kind")
	for key, value := range entries(manifest) {
		if slices.Contains(except, key.Value) {
			continue
		}
		// Roles and webhooks have "rules" of their own, but none with these keys.
		hidden := key.Value == "actions"
		for _, element := range value.Content {
			hidden = hidden || key.Value == "rules" && (child(element, "actions") != nil || child(element, "resource") != nil)
		}
		walk(value, func(n *yaml.Node) {
			hidden = hidden || child(n, "actions") != nil && child(n, "resource") != nil || mentionsRule(n.Value)
		})
		if hidden {
			p.errorf(key, `this seems to hold rules, which are not read from here in a document of kind %s; `+
				`use a ConfigMap's data, or a document of its own (after "---") with "kind: Rules" or no kind`, quoted(kind))
		}
	}
}
