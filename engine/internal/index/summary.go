package index

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// MentionFields is what a query with Mentions reads of an object of type t.
func MentionFields(t *kube.Type) *expr.Fields {
	return &expr.Fields{Summary: wordReader{t.Group, t.Kind}}
}

// wordsOf takes an object that is whole, or that was trimmed to MentionFields.
func wordsOf(obj kube.Object) wordSet {
	if obj == nil {
		return ""
	}
	summary, trimmed := obj[expr.SummaryKey].(string)
	if !trimmed {
		summary = wordReader{groupOf(obj), obj.Text("kind")}.Summarize(obj)
	}
	return wordSet(summary)
}

// wordReader finds the words of the objects of one kind. The items of a list do not say what kind they are.
type wordReader struct{ group, kind string }

// storedName matches the names under which an instance keeps its state, history and archive.
var storedName = regexp.MustCompile(`-(state|last-good|history|archive)(-|$)`)

// storedKey matches the keys of those. A name alone would also fit someone's kube-state-metrics.
var storedKey = regexp.MustCompile(`^((state|status|holds|requests|dry-timers)\.json|(rules\.json|(receipts|copies)\.jsonl)\.gz)$`)

func isStored(obj kube.Object) bool {
	hasKey := func(section string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(obj.Map(section))), storedKey.MatchString)
	}
	return obj.Ignored() && storedName.MatchString(obj.Name()) && (hasKey("data") || hasKey("binaryData"))
}

// Summarize implements expr.Summarizer.
func (r wordReader) Summarize(whole map[string]any) string {
	obj, custom := kube.Object(whole), isCustom(r.group, r.kind)
	holdsData := r.group == "" && (r.kind == configMap || r.kind == secret)
	if holdsData && isStored(obj) {
		return ""
	}
	c := wordCollector{namespace: obj.Namespace(), settings: holdsData}
	if custom {
		c.derivedNames(obj, r.kind)
		c.namespace = everywhere // Nobody knows where its operator looks.
	}
	c.metadata(obj)
	for key, value := range obj {
		switch {
		case key == "apiVersion", key == "kind", key == "metadata", key == "status" && !custom:
		case key == "spec" && r.kind == "CustomResourceDefinition": // Its descriptions have every common word.
		case holdsData && (key == "data" || key == "binaryData" || key == "stringData"):
			c.files(obj.Map(key), key == "binaryData" || key == "data" && r.kind == secret)
		default:
			c.value(value)
		}
	}
	c.impliedNames(obj, r.kind)
	return string(c.pack())
}

func (c *wordCollector) metadata(obj kube.Object) {
	for _, section := range []string{"labels", "annotations"} {
		for key, value := range obj.Map("metadata", section) {
			// A volume's annotations name the Secret that its provisioner needs to delete it.
			if text, _ := value.(string); !expr.Bookkeeping(key) || strings.HasSuffix(key, "-secret-name") {
				c.text(key, text)
			}
		}
	}
	for _, owner := range obj.Objects("metadata", "ownerReferences") {
		c.text("", owner.Text("name"))
	}
}

// derivedNames adds the names that an operator may make of its object's: NAME, KIND-NAME, and for data whatever goes on from those.
func (c *wordCollector) derivedNames(obj kube.Object, kind string) {
	withKind := strings.ToLower(kind) + "-" + obj.Name()
	c.words = append(c.words, wordOf(obj.Namespace(), withKind))
	for _, stem := range []string{obj.Name(), withKind} {
		c.words = append(c.words, stemOf(secret, obj.Namespace(), stem), stemOf(claim, obj.Namespace(), stem))
	}
	own := wordCollector{namespace: obj.Namespace()}
	own.text("", obj.Name())
	c.words = append(c.words, own.all()...)
}

// impliedNames adds those that Kubernetes puts together.
func (c *wordCollector) impliedNames(obj kube.Object, kind string) {
	for _, template := range obj.Objects("spec", "volumeClaimTemplates") {
		c.words = append(c.words, stemOf(claimSeries, obj.Namespace(), template.Name()+"-"+obj.Name()))
	}
	for _, volume := range obj.Objects("spec", "volumes") {
		if kind == "Pod" && volume.Map("ephemeral") != nil {
			c.add(obj.Namespace(), obj.Name()+"-"+volume.Text("name"))
		}
	}
	for key, value := range obj.Map("parameters") {
		if text, _ := value.(string); strings.HasSuffix(key, "secret-name") && strings.Contains(text, "${") {
			stem, _, _ := strings.Cut(text, "${")
			ending := text[strings.LastIndexByte(text, '}')+1:]
			c.words = append(c.words, stemOf(secret, everywhere, strings.TrimRight(stem, "-.")), endingOf(secret, ending))
		}
	}
	// A StorageClass can name a Secret after the claim. Once there is a volume, that has the name in full.
	if kind == claim && obj.Text("spec", "volumeName") == "" {
		c.words = append(c.words, stemOf(secret, obj.Namespace(), obj.Name()), stemOf(secret, everywhere, obj.Name()))
	}
}

func (c *wordCollector) files(data map[string]any, encoded bool) {
	for file, value := range data {
		c.text("", file)
		text, _ := value.(string)
		if !encoded {
			c.text(file, text)
		} else if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && utf8.Valid(decoded) {
			c.text(file, string(decoded))
		}
	}
}

func (c *wordCollector) value(value any) {
	switch value := value.(type) {
	case string:
		c.text("", value)
	case []any:
		var flag string
		for _, element := range value {
			if argument, is := element.(string); is {
				flag = c.text(flag, argument)
			} else {
				c.value(element)
			}
		}
	case map[string]any:
		c.fields(value)
	}
}

func (c *wordCollector) fields(fields map[string]any) {
	name, named := fields["name"].(string)
	if namespace, _ := fields["namespace"].(string); named && namespace != "" {
		c.add(namespace, name)
	}
	for key, field := range fields {
		// No schema has a field with a dash or a dot, so such a key is someone's own.
		own := strings.ContainsAny(key, "-.")
		if own && !strings.Contains(key, "/") {
			c.text("", key)
		}
		switch text, isText := field.(string); {
		case key == "claimRef":
		case isText && key == "value":
			c.text(name, text)
		case isText && own:
			c.text(key, text)
		default:
			c.value(field)
		}
	}
}
