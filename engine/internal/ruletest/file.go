package ruletest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/manifest"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/params"
	"github.com/kubetend/tend/rules/yamldoc"
)

var defaultStart = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// File is a test file and the rules that it tests.
type File struct {
	Path string
	// Rules are those of the first test. Another may set their parameters otherwise.
	Rules *rules.Set
	Tests []*Test

	rulePaths, lines []string
}

// Test is one scenario, with a cluster of its own.
type Test struct {
	Name string

	at      node
	start   time.Time
	dryRun  bool
	objects []*given
	// applied are the objects that steps bring in later.
	applied []*given
	steps   []step
	// settings set the parameters of its rules.
	settings []rules.Source
	rules    *rules.Set
}

// Find lists the test files among files and in folders, subfolders included.
func Find(paths []string) ([]string, error) {
	var found []string
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			if !isTestFile(root) {
				return nil, fmt.Errorf("%s is no test file: their names end in _test.yaml", root)
			}
			found = append(found, filepath.Clean(root))
			continue
		}
		err = manifest.Walk(root, func(path string) error {
			if isTestFile(path) {
				found = append(found, path)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

func isTestFile(path string) bool {
	return strings.HasSuffix(path, "_test.yaml") || strings.HasSuffix(path, "_test.yml")
}

// Load reads a test file, with its rules and the objects that it names.
func Load(path string) (*File, error) {
	file := &File{Path: path}
	root, err := file.read()
	if err != nil {
		return nil, err
	}
	fields, err := root.record("a test file", "rules", "params", "now", "objects", "tests")
	if err != nil {
		return nil, err
	}
	shared := Test{start: defaultStart}
	if err := shared.parseStart(fields); err != nil {
		return nil, err
	}
	for _, entry := range fields["tests"].list() {
		test := shared
		if err := test.parse(entry); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(file.Tests, func(other *Test) bool { return other.Name == test.Name }) {
			return nil, entry.errorf("two tests are named %q", test.Name)
		}
		file.Tests = append(file.Tests, &test)
	}
	if len(file.Tests) == 0 {
		return nil, root.errorf("the file has no tests")
	}
	return file, file.loadRules(fields["rules"])
}

func (f *File) read() (node, error) {
	data, err := os.ReadFile(f.Path)
	if err != nil {
		return node{}, err
	}
	text, err := yamldoc.DecodeText(data)
	if err != nil {
		return node{}, fmt.Errorf("%s: %w", f.Path, err)
	}
	f.lines = strings.Split(string(text), "\n")
	documents, err := manifest.Documents(f.Path, text)
	if err != nil {
		return node{}, err
	}
	if len(documents) != 1 {
		return node{}, fmt.Errorf("%s: a test file is one YAML document, and this has %d", f.Path, len(documents))
	}
	// This refuses duplicate keys and stray tags anywhere in the file.
	_, err = manifest.Value(f.Path, documents[0])
	return node{documents[0], f}, err
}

// relative resolves a path that the file names.
func (f *File) relative(n node) (string, error) {
	path, err := n.text("a path")
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	return filepath.Join(filepath.Dir(f.Path), path), nil
}

func (f *File) loadRules(n node) error {
	paths, err := each(n, f.relative)
	if err != nil {
		return err
	}
	if paths == nil {
		extension := filepath.Ext(f.Path)
		paths = []string{strings.TrimSuffix(f.Path, "_test"+extension) + extension}
		if _, err := os.Stat(paths[0]); err != nil {
			paths[0] = filepath.Dir(f.Path)
		}
	}
	sources, err := yamldoc.ReadPaths(paths, strings.NewReader(""))
	if err != nil {
		return fmt.Errorf("%s: reading the rules to test: %w", f.Path, err)
	}
	f.rulePaths = paths
	loaded := map[string]*rules.Set{}
	for _, test := range f.Tests {
		digest := yamldoc.Digest(test.settings)
		if loaded[digest] == nil {
			if loaded[digest], err = rules.Load(slices.Concat(sources, test.settings)); err != nil {
				return err
			}
		}
		test.rules = loaded[digest]
	}
	f.Rules = f.Tests[0].rules
	return nil
}

// parseStart reads the fields that a test shares with its file.
func (t *Test) parseStart(fields map[string]node) (err error) {
	if now := fields["now"]; !now.absent() {
		if t.start, err = now.time(); err != nil {
			return err
		}
	}
	if values := fields["params"]; !values.absent() {
		source, err := params.Settings(values.position().String()+": params", values.Node)
		if err != nil {
			return values.errorf("%v", err)
		}
		t.settings = slices.Concat(t.settings, []rules.Source{source})
	}
	objects, err := parseObjects(fields["objects"])
	t.objects = slices.Concat(t.objects, objects)
	return err
}

func (t *Test) parse(n node) error {
	fields, err := n.record("a test", "name", "params", "now", "dryRun", "objects", "steps")
	if err != nil {
		return err
	}
	if fields["name"].absent() {
		return n.errorf("the test has no name")
	}
	t.at = n
	if t.Name, err = fields["name"].text("a name"); err != nil {
		return err
	}
	if dryRun := fields["dryRun"]; !dryRun.absent() && dryRun.Decode(&t.dryRun) != nil {
		return dryRun.errorf("expected true or false")
	}
	if err := t.parseStart(fields); err != nil {
		return err
	}
	if t.steps, err = each(fields["steps"], t.parseStep); err != nil {
		return err
	}
	if !slices.ContainsFunc(t.steps, func(s step) bool { return s.role == expects }) {
		return n.errorf("the test expects nothing: add a step such as exists, gone or actions")
	}
	return nil
}

func (t *Test) parseStep(n node) (step, error) {
	fields, err := n.record("a step", slices.Sorted(maps.Keys(verbs))...)
	if err != nil {
		return step{}, err
	}
	if len(fields) != 1 {
		return step{}, n.errorf("a step has one verb: start each with a dash")
	}
	word := slices.Collect(maps.Keys(fields))[0]
	if fields[word].absent() {
		return step{}, n.errorf("%s needs a value", word)
	}
	do, err := verbs[word].parse(t, fields[word])
	return step{at: n, role: verbs[word].role, do: do}, err
}
