package index

import (
	"regexp"
	"slices"
	"strings"
)

// wordCollector gathers the words of one object.
type wordCollector struct {
	namespace string
	// settings is set for the files of a ConfigMap or Secret.
	settings bool

	// names are the hashes of those that stand alone. They count in namespace, and in the others that the object gives as a setting.
	names  []uint64
	others []string
	words  []word
}

// maxOthers bounds the words of an object. If it gives more namespaces, its names count everywhere.
const maxOthers = 4

func (c *wordCollector) add(namespace, name string) {
	c.words = append(c.words, wordOf(namespace, name))
}

func (c *wordCollector) all() []word {
	namespaces := append([]string{c.namespace}, c.others...)
	if c.namespace == everywhere || len(c.others) > maxOthers {
		namespaces = []string{everywhere}
	}
	words := slices.Grow(c.words, len(namespaces)*len(c.names))
	for _, namespace := range namespaces {
		hash := hashOf(namespace)
		for _, name := range c.names {
			words = append(words, joined(hash, name))
		}
	}
	return words
}

func (c *wordCollector) pack() wordSet { return pack(c.all()) }

// text adds each stretch that could be a name, as far as the letters around it show. NAMESPACE/NAME and NAMESPACE:NAME count in that namespace too.
// The text is the value of key, if that is not empty. If it ends in a flag, that is returned, as the key of the next argument.
func (c *wordCollector) text(key, text string) (flag string) {
	if strings.Contains(text, "namespaces/") {
		for _, parts := range apiPath.FindAllStringSubmatch(text, -1) {
			c.add(parts[1], parts[2])
		}
	}
	// before is the last stretch, and end is where that ends.
	before, end := "", 0
	for start := skipBetween(text, 0); start < len(text); start = skipBetween(text, end) {
		gap, possible := text[end:start], true
		for end = start; end < len(text) && byteClasses[text[end]] != between; end++ {
			possible = possible && byteClasses[text[end]] == inName
		}
		stretch := text[start:end]
		switch {
		case before == "", gap == ",", before == "-":
		case assigns(before, gap), stretch == "-" && (gap[0] == ':' || before[0] == '-'):
			key = before
		case isPlural(key) && (stretch == "-" || strings.Trim(gap, " \t\r\n\\\"'") == ","): // The next element of its list.
		default:
			key = ""
		}
		if name := strings.Trim(stretch, "-."); possible && name != "" && len(name) <= maxName {
			c.names = append(c.names, hashOf(name))
			if namespace := strings.Trim(before, "-."); (gap == "/" || gap == ":") && namespace != "" {
				c.add(namespace, name)
			}
			if (gap == ")/" || gap == "}/" || gap == "/") && isNamespaceVariable(before) {
				c.add(everywhere, name)
			}
			c.setting(key, name)
		}
		c.pieces(stretch)
		before = stretch
	}
	if strings.HasPrefix(before, "-") && end == len(text) {
		return before
	}
	return ""
}

// isNamespaceVariable is for $(NS)/NAME, whose namespace may come from anywhere. A Pod's own has been counted already.
func isNamespaceVariable(name string) bool {
	return name != "POD_NAMESPACE" && name == strings.ToUpper(name) && namespaceKey.MatchString(name)
}

func isPlural(key string) bool { return strings.HasSuffix(key, "s") || strings.HasSuffix(key, "S") }

// skipBetween returns where the next stretch starts.
func skipBetween(text string, i int) int {
	for ; i < len(text) && byteClasses[text[i]] == between; i++ {
		switch {
		case i+1 >= len(text):
		case text[i] == '\\' && strings.IndexByte("nrt", text[i+1]) >= 0: // JSON within a text has its line breaks escaped.
			i++
		case text[i] == '\\' && text[i+1] == 'u':
			i += len("u0022")
		case text[i] == '%' && i+2 < len(text) && strings.IndexByte("23", text[i+1]) >= 0: // A URL escapes its punctuation as %20 to %3F.
			i += len("2F")
		}
	}
	return i
}

// assigns reports whether what follows a key and a gap is the key's value, as in `key: value`, "key"="value", <key>value or --key value.
func assigns(key, gap string) bool {
	// A list may open on one line and go on in the next.
	gap, _, _ = strings.Cut(gap, "[")
	sign := strings.Trim(gap, " \t\\\"'")
	return sign == ":" || sign == "=" || sign == ">" || (sign == "" || sign == ",") && key[0] == '-'
}

var (
	namespaceKey = regexp.MustCompile(`(?i:namespaces?([-_]?name)?|(^|[-_.])ns)$|[a-z]N[sS]$|^-n$`)
	nameKey      = regexp.MustCompile(`(?i)(secret|config|token|cred|claim|pvc).*name$`)
)

// setting notes a value whose key says what it is.
func (c *wordCollector) setting(key, value string) {
	// Most keys are ruled out by their last letter.
	if key == "" || len(key) > maxName || strings.IndexByte("eEsSn", key[len(key)-1]) < 0 {
		return
	}
	switch {
	case namespaceKey.MatchString(key):
		if value != c.namespace && len(c.others) <= maxOthers && !slices.Contains(c.others, value) {
			c.others = append(c.others, value)
		}
	case c.settings && nameKey.MatchString(key):
		// A driver or an operator may look for that name in each namespace that it serves.
		c.add(everywhere, value)
	}
}

// pieces adds the parts of a stretch such as NAME.KEY or PREFIX_NAME, and the value of a short flag such as -sNAME.
// Of two parts, either may be the namespace of the other.
func (c *wordCollector) pieces(stretch string) {
	if len(stretch) > maxName {
		return
	}
	if len(stretch) > len("-s") && stretch[0] == '-' && stretch[1] != '-' {
		c.names = append(c.names, hashOf(stretch[len("-s"):]))
	}
	if !strings.ContainsAny(stretch, "._") {
		return
	}
	first := len(c.names)
	for piece := range strings.FieldsFuncSeq(strings.Trim(stretch, "-."), func(r rune) bool { return r == '.' || r == '_' }) {
		if piece == strings.ToLower(piece) && piece != strings.ToUpper(piece) {
			c.names = append(c.names, hashOf(piece))
		}
	}
	if parts := c.names[first:]; len(parts) == 2 {
		c.words = append(c.words, joined(parts[0], parts[1]), joined(parts[1], parts[0]))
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
