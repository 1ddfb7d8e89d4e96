package docs

import (
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"

	"github.com/kubetend/tend/test/testenv"
)

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

// anchors are those that GitHub gives the headings.
func (p *page) anchors() (anchors []string) {
	repeats := map[string]int{}
	for _, heading := range all[*ast.Heading](p.tree) {
		anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(p.plain(heading)), ""), " ", "-")
		if repeats[anchor]++; repeats[anchor] > 1 {
			anchor += "-" + strconv.Itoa(repeats[anchor]-1)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

// links returns those that stay in the checkout, with paths relative to it.
func (p *page) links(t *testing.T) (links []*url.URL) {
	for _, link := range all[*ast.Link](p.tree) {
		target, err := url.Parse(string(link.Destination))
		testenv.Must(t, err)
		switch {
		case target.IsAbs():
			continue
		case target.Path == "":
			target.Path = p.name
		default:
			target.Path = path.Join(path.Dir(p.name), target.Path)
		}
		links = append(links, target)
	}
	return links
}

func TestLinksResolve(t *testing.T) {
	t.Parallel()
	for _, p := range readPages(t) {
		for _, link := range p.links(t) {
			if _, err := os.Stat(inCheckout(link.Path)); err != nil || !filepath.IsLocal(link.Path) {
				t.Errorf("%s: %s is not in the checkout", p.name, link.Path)
			} else if link.Fragment != "" && !slices.Contains(readPage(t, link.Path).anchors(), link.Fragment) {
				t.Errorf("%s: there is no heading %s", p.name, link)
			}
		}
	}
}

func TestEveryPageAndExampleIsListed(t *testing.T) {
	t.Parallel()
	recipes := readPage(t, "docs/recipes.md")
	for index, pattern := range map[string]string{"README.md": "docs/*.md", "examples/README.md": "examples/*/*/rules.yaml"} {
		links := readPage(t, index).links(t)
		names, err := fs.Glob(os.DirFS(inCheckout()), pattern)
		testenv.Must(t, err)
		for _, name := range names {
			name = strings.TrimSuffix(name, "/rules.yaml")
			if recipe, is := strings.CutPrefix(name, "examples/library/"); is {
				if !strings.Contains(string(recipes.source), "\n| `"+recipe+"` |") {
					t.Errorf("%s has no row for %s", recipes.name, recipe)
				}
			} else if !slices.ContainsFunc(links, func(link *url.URL) bool { return link.Path == name }) {
				t.Errorf("%s has no link to %s", index, name)
			}
		}
	}
}
