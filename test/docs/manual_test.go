package docs

import (
	"regexp"
	"testing"
)

func TestTheManualStaysShort(t *testing.T) {
	t.Parallel()
	const mostPages, mostBytes = 22, 229_000
	pages, size := readManual(t), 0
	for _, p := range pages {
		size += len(p.source)
	}
	if len(pages) > mostPages || size > mostBytes {
		t.Errorf("docs/ has %d bytes in %d pages, and may have %d in %d: cut as you add", size, len(pages), mostBytes, mostPages)
	}
}

var (
	// A hash has both a digit and a letter, which tells it from a word or a number.
	hexadecimal    = regexp.MustCompile(`\b[0-9a-f]{7,40}\b`)
	digitAndLetter = regexp.MustCompile(`\d[a-f]|[a-f]\d`)
	releaseNumber  = regexp.MustCompile(`(?i)\b(?:tend|chart|release|version|since|before)\s+v?0\.\d+(?:\.\d+)?\b`)
	// Kubernetes ends the names of a Deployment's Pods with a hash.
	podName = regexp.MustCompile(`\btend-\w+-\w+`)
)

func TestTheManualNamesNoTestCommitOrRelease(t *testing.T) {
	t.Parallel()
	for _, p := range append(readManual(t), readPage(t, "README.md")) {
		text := podName.ReplaceAllString(string(p.source), "")
		for _, name := range testName.FindAllString(text, -1) {
			t.Errorf("%s names %s, which belongs in test/README.md", p.name, name)
		}
		for _, word := range hexadecimal.FindAllString(text, -1) {
			if digitAndLetter.MatchString(word) {
				t.Errorf("%s names the commit %s", p.name, word)
			}
		}
		for _, release := range releaseNumber.FindAllString(text, -1) {
			t.Errorf("%s tells of %q, which belongs in CHANGELOG.md", p.name, release)
		}
	}
}
