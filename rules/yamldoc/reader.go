package yamldoc

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxBytes = 4 << 20
	maxDepth = 100
	// maxValues bounds the parser's memory, which 4 MiB of "[0,0,0" would take past 300 MiB.
	maxValues = 500_000
	// maxExpandedBytes bounds the text once aliases are written out.
	maxExpandedBytes = 2 * maxBytes

	tooManyBytes   = "the rules exceed the limit of 4 MiB"
	tooDeep        = "nesting exceeds the limit of 100 levels"
	tooManyValues  = "the rules exceed the limit of 500,000 YAML keys and values"
	runawayAliases = "runaway YAML aliases: written out, the rules exceed the limit of 500,000 keys and values or 8 MiB"
)

// Reader parses the sources of one set of rules, which share its limits. The zero value is ready to use.
type Reader struct {
	Report
	estimated int
	expanded  Size
}

// Read hands the root of each document to read, until a limit is exceeded.
func (r *Reader) Read(sources []Source, read func(*yaml.Node)) {
	size := 0
	for order, source := range sources {
		whole := Position{File: source.Name}
		size += len(source.Data)
		if size > maxBytes {
			r.errors.add(Diagnostic{Position: whole, Message: tooManyBytes}, order)
			r.OverLimit = true
		}
		if r.OverLimit {
			return
		}
		text, err := DecodeText(source.Data)
		if err != nil {
			r.errors.add(Diagnostic{Position: whole, Message: err.Error()}, order)
			continue
		}
		r.readFile(newFile(source.Name, string(text), order), read)
	}
}

// ReadEmbedded is Read for the text of a scalar of the current file, such as a ConfigMap's value.
func (r *Reader) ReadEmbedded(key string, n *yaml.Node, read func(*yaml.Node)) {
	outer := r.File
	inner := newFile(outer.name+"["+key+"]", strings.TrimPrefix(n.Value, "\ufeff"), outer.order)
	// Only a literal block keeps its lines. Positions in any other count from the start of the value.
	if n.Style&yaml.LiteralStyle != 0 {
		inner.outer, inner.outerLine = outer, n.Line
	}
	r.readFile(inner, read)
	r.File = outer
}

func (r *Reader) readFile(f *File, read func(*yaml.Node)) {
	r.File = f
	r.estimated += estimateValues(f.text)
	if r.estimated > maxValues {
		r.Exceed(&yaml.Node{}, tooManyValues)
		return
	}
	roots, err := Parse(strings.NewReader(f.text))
	flattener := Flattener{Admit: r.admit, Flaw: r.flaw, BeforeMerge: r.dropFlawedKeys}
	for _, root := range roots {
		root, refusal := flattener.Flatten(root)
		if refusal != nil {
			r.Exceed(refusal.At, refusal.Message)
		}
		if r.OverLimit {
			return
		}
		if !IsNull(root) {
			read(root)
		}
	}
	if err != nil {
		r.ErrorAt(f.syntaxError(err))
	}
}

// estimateValues counts the punctuation that can start a YAML node, which is
// never much less than the number of nodes, without building any.
func estimateValues(text string) int {
	count, paired := 0, false
	for i := range len(text) {
		blankFollows := i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= 0x80
		switch c := text[i]; {
		case c == ',' && !paired:
			count += 2 // In a map, a key alone gets a null.
		case c == ',':
			count, paired = count+1, false
		case c == '[', c == '{':
			count++
		case c == '#' && (i == 0 || text[i-1] != '#'):
			count++
		case c == '-' && blankFollows:
			count++
		case c == '?', c == ':':
			count, paired = count+2, true
		}
	}
	return count
}

var standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!merge", "!!timestamp"}

// admit counts a node against the limits, and names the one that it exceeds.
func (r *Reader) admit(n *yaml.Node, size Size) string {
	r.expanded.Values += size.Values
	r.expanded.Bytes += size.Bytes
	isAlias := n.Kind == yaml.AliasNode
	switch {
	case size.Depth > maxDepth:
		return tooDeep
	case r.expanded.Bytes > maxExpandedBytes, r.expanded.Values > maxValues && isAlias:
		return runawayAliases
	case r.expanded.Values > maxValues:
		return tooManyValues
	case !isAlias:
		r.checkTag(n)
	}
	return ""
}

// checkTag catches a negation that YAML took for a tag. The parser drops a
// lone "!" without a trace, so only the source shows it.
func (r *Reader) checkTag(n *yaml.Node) {
	if n.Style&yaml.TaggedStyle != 0 && slices.Contains(standardTags, n.Tag) {
		return
	}
	// A block mapping starts where its first key does, and the tag is then the key's.
	if n.Kind == yaml.MappingNode && len(n.Content) > 0 && n.Content[0].Line == n.Line && n.Content[0].Column == n.Column {
		return
	}
	if n.Style&yaml.TaggedStyle != 0 || strings.HasPrefix(r.File.Written(n), "!") {
		r.flaw(n, `YAML takes a leading "!" for a tag and drops it: `+QuoteIt)
	}
}

// dropFlawedKeys takes out of a mapping the keys that are repeated or not text.
func (r *Reader) dropFlawedKeys(n *yaml.Node) {
	seen := make(map[string]*yaml.Node, len(n.Content)/2)
	kept := n.Content[:0]
	for key, value := range Entries(n) {
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			r.flaw(key, "a key must be text; if this is a Helm template, render it first, and if it is an expression, "+QuoteIt)
		case first != nil:
			r.flaw(key, fmt.Sprintf("duplicate key %s, first at %s", Quoted(key.Value), r.Position(first)))
		default:
			seen[key.Value], kept = key, append(kept, key, value)
			continue
		}
		r.dropped[n] = append(r.dropped[n], key)
	}
	n.Content = kept
}
