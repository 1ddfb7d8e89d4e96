package index

import (
	"encoding/base64"
	"hash/maphash"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// A word is the hash of a name that an object may mention, and of the namespace in which that name counts.
// Two that collide make an object seem used, which is the safe side. With 40 bits that is rare.
type word uint64

const wordBytes = 5

var wordSeed = maphash.MakeSeed()

// everywhere is the namespace of the words that count in all namespaces.
const everywhere = ""

func wordOf(namespace, name string) word {
	return word(maphash.Comparable(wordSeed, [2]string{namespace, name}) >> (64 - 8*wordBytes))
}

// words returns each word by which an object may be mentioned.
func (r Reference) words() []word {
	found := []word{wordOf(r.Namespace, r.Name), wordOf(everywhere, r.Name)}
	if series, is := r.series(); is {
		found = append(found, wordOf(r.Namespace, claimSeries+" "+series))
	}
	return found
}

// wordSet is sorted words, packed. A cache keeps it in place of the object's text.
type wordSet string

func (s wordSet) len() int { return len(s) / wordBytes }

func (s wordSet) at(i int) (w word) {
	for _, b := range []byte(s[i*wordBytes : (i+1)*wordBytes]) {
		w = w<<8 | word(b)
	}
	return w
}

func (s wordSet) has(w word) bool {
	i := sort.Search(s.len(), func(i int) bool { return s.at(i) >= w })
	return i < s.len() && s.at(i) == w
}

func pack(words []word) wordSet {
	slices.Sort(words)
	words = slices.Compact(words)
	packed := make([]byte, 0, len(words)*wordBytes)
	for _, w := range words {
		for shift := 8 * (wordBytes - 1); shift >= 0; shift -= 8 {
			packed = append(packed, byte(w>>shift))
		}
	}
	return wordSet(packed)
}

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

// Summarize implements expr.Summarizer.
func (r wordReader) Summarize(whole map[string]any) string {
	obj, custom := kube.Object(whole), isCustom(r.group, r.kind)
	holdsData := r.group == "" && (r.kind == configMap || r.kind == secret)
	if holdsData && obj.Ignored() && storedName.MatchString(obj.Name()) {
		return ""
	}
	c := wordCollector{namespace: obj.Namespace()}
	if custom {
		// An operator may take its own object's name for that of a Secret. And nobody knows where it looks for the others.
		c.text(obj.Name())
		c.namespace = everywhere
	}
	c.metadata(obj)
	for key, value := range obj {
		switch {
		case key == "apiVersion", key == "kind", key == "metadata", key == "status" && !custom:
		case key == "spec" && r.kind == "CustomResourceDefinition": // Its descriptions have every common word.
		case holdsData && (key == "binaryData" || key == "data" && r.kind == secret):
			c.encoded(obj.Map(key))
		case holdsData && key == "data":
			for file, text := range obj.Map(key) {
				c.text(file)
				c.value(text)
			}
		default:
			c.value(value)
		}
	}
	c.impliedClaims(obj, r.kind)
	return string(pack(c.words))
}

type wordCollector struct {
	namespace string
	words     []word
}

func (c *wordCollector) metadata(obj kube.Object) {
	for _, section := range []string{"labels", "annotations"} {
		for key, value := range obj.Map("metadata", section) {
			if !expr.Bookkeeping(key) {
				c.value(value)
			}
		}
	}
	for _, owner := range obj.Objects("metadata", "ownerReferences") {
		c.text(owner.Text("name"))
	}
}

// impliedClaims adds the claims whose names Kubernetes puts together.
func (c *wordCollector) impliedClaims(obj kube.Object, kind string) {
	for _, template := range obj.Objects("spec", "volumeClaimTemplates") {
		c.add(obj.Namespace(), claimSeries+" "+template.Name()+"-"+obj.Name())
	}
	for _, volume := range obj.Objects("spec", "volumes") {
		if kind == "Pod" && volume.Map("ephemeral") != nil {
			c.add(obj.Namespace(), obj.Name()+"-"+volume.Text("name"))
		}
	}
}

func (c *wordCollector) add(namespace, name string) {
	c.words = append(c.words, wordOf(namespace, name))
}

func (c *wordCollector) encoded(data map[string]any) {
	for file, value := range data {
		c.text(file)
		text, _ := value.(string)
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && utf8.Valid(decoded) {
			c.text(string(decoded))
		}
	}
}

func (c *wordCollector) value(value any) {
	switch value := value.(type) {
	case string:
		c.text(value)
	case []any:
		for _, element := range value {
			c.value(element)
		}
	case map[string]any:
		namespace, _ := value["namespace"].(string)
		if name, named := value["name"].(string); named && namespace != "" {
			c.add(namespace, name)
		}
		for key, field := range value {
			// No schema has a field with a dash or a dot, so such a key is someone's own.
			if strings.ContainsAny(key, "-.") && !strings.Contains(key, "/") {
				c.text(key)
			}
			if key != "claimRef" {
				c.value(field)
			}
		}
	}
}

// text adds each stretch that could be a name, as far as the letters around it show. NAMESPACE/NAME counts in that namespace too.
func (c *wordCollector) text(text string) {
	if strings.Contains(text, "namespaces/") {
		for _, parts := range apiPath.FindAllStringSubmatch(text, -1) {
			c.add(parts[1], parts[2])
		}
	}
	// qualifier is the name before the last slash.
	var qualifier string
	for i := 0; i < len(text); i++ {
		start, possible := i, true
		for ; i < len(text) && byteClasses[text[i]] != between; i++ {
			possible = possible && byteClasses[text[i]] == inName
		}
		name := strings.Trim(text[start:i], "-.")
		if possible = possible && name != "" && len(name) <= maxName; possible {
			c.add(c.namespace, name)
			if qualifier != "" {
				c.add(qualifier, name)
			}
		}
		c.pieces(name)
		qualifier = ""
		switch {
		case i+1 >= len(text):
		case text[i] == '/' && possible:
			qualifier = name
		case text[i] == '\\' && strings.IndexByte("nrt", text[i+1]) >= 0: // JSON within a text has its line breaks escaped.
			i++
		case text[i] == '\\' && text[i+1] == 'u':
			i += len("u0022")
		case text[i] == '%' && i+2 < len(text) && strings.IndexByte("23", text[i+1]) >= 0: // A URL escapes its punctuation as %20 to %3F.
			i += len("2F")
		}
	}
}

// pieces adds the parts of a stretch such as NAME.KEY or PREFIX_NAME.
func (c *wordCollector) pieces(stretch string) {
	if len(stretch) > maxName || !strings.ContainsAny(stretch, "._") {
		return
	}
	for piece := range strings.FieldsFuncSeq(stretch, func(r rune) bool { return r == '.' || r == '_' }) {
		if piece == strings.ToLower(piece) && piece != strings.ToUpper(piece) {
			c.add(c.namespace, piece)
		}
	}
}

var apiPath = regexp.MustCompile(`namespaces/([a-z0-9-]+)/[a-z]+/([a-z0-9.-]+)`)

const maxName = 253

type byteClass byte

const (
	between byteClass = iota
	inName
	// inOtherWord is a letter that no name has.
	inOtherWord
)

var byteClasses = func() (classes [256]byteClass) {
	for _, c := range "abcdefghijklmnopqrstuvwxyz0123456789-." {
		classes[c] = inName
	}
	for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" {
		classes[c] = inOtherWord
	}
	return classes
}()
