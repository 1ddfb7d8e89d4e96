// Package docs checks the READMEs, CHANGELOG.md and docs/*.md against the product.
//
// A console block is run with no cluster and its output compared; -update
// rewrites that output. A block with title="FILE" is that file for the page's
// console blocks. A yaml block of rules must load, or with "invalid" must not.
package docs

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/kubetend/tend/test/testenv"
)

type page struct {
	// name is relative to the checkout.
	name   string
	source []byte
	tree   ast.Node
}

func inCheckout(elements ...string) string {
	return filepath.Join(testenv.Root(), filepath.Join(elements...))
}

func readPage(t *testing.T, name string) *page {
	t.Helper()
	source, err := os.ReadFile(inCheckout(name))
	testenv.Must(t, err)
	return &page{name, source, goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))}
}

func readPages(t *testing.T) []*page {
	t.Helper()
	return append(readManual(t), readPage(t, "README.md"), readPage(t, "CHANGELOG.md"), readPage(t, "examples/README.md"), readPage(t, "test/README.md"))
}

// readManual returns the pages of docs/.
func readManual(t *testing.T) (pages []*page) {
	t.Helper()
	entries, err := os.ReadDir(inCheckout("docs"))
	testenv.Must(t, err)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".md" {
			pages = append(pages, readPage(t, "docs/"+entry.Name()))
		}
	}
	return pages
}

// all returns the nodes of one type under root, in reading order.
func all[T ast.Node](root ast.Node) (found []T) {
	for child := root.FirstChild(); child != nil; child = child.NextSibling() {
		if node, is := child.(T); is {
			found = append(found, node)
		}
		found = append(found, all[T](child)...)
	}
	return found
}

// plain is a node's text without its markup.
func (p *page) plain(node ast.Node) string {
	var plain strings.Builder
	for _, part := range all[*ast.Text](node) {
		plain.Write(part.Value(p.source))
	}
	return plain.String()
}

// code returns the code spans under a node.
func (p *page) code(node ast.Node) (spans []string) {
	for _, span := range all[*ast.CodeSpan](node) {
		spans = append(spans, p.plain(span))
	}
	return spans
}

// block is a fenced code block.
type block struct {
	// where is FILE:LINE.
	where                 string
	language, title, text string
	invalid               bool
	// start and end are the offsets of its lines in the page, and indent is what precedes each.
	start, end int
	indent     string
}

var titleAttribute = regexp.MustCompile(`title="([^"]+)"`)

func (p *page) blocks() (blocks []block) {
	for _, node := range all[*ast.FencedCodeBlock](p.tree) {
		lines := node.Lines()
		if node.Info == nil || lines.Len() == 0 {
			continue
		}
		info, first := string(node.Info.Value(p.source)), lines.At(0).Start
		b := block{
			where:    p.name + ":" + strconv.Itoa(bytes.Count(p.source[:first], []byte("\n"))),
			language: string(node.Language(p.source)), text: string(lines.Value(p.source)),
			invalid: strings.Contains(titleAttribute.ReplaceAllString(info, ""), " invalid"),
			start:   bytes.LastIndexByte(p.source[:first], '\n') + 1, end: lines.At(lines.Len() - 1).Stop,
		}
		b.indent = string(p.source[b.start:first])
		if title := titleAttribute.FindStringSubmatch(info); title != nil {
			b.title = title[1]
		}
		blocks = append(blocks, b)
	}
	return blocks
}
