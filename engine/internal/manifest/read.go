// Package manifest reads Kubernetes objects from files as people save them,
// and works out their types without a cluster.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubetend/tend/rules/yamldoc"
)

var errRulesFile = errors.New("this is a rules file, not Kubernetes objects: pass it with -f")

// Read finds the objects in files, in folders and their subfolders, and in stdin for "-".
func Read(paths []string, stdin io.Reader) ([]*Item, error) {
	var items []*Item
	for _, path := range paths {
		found, err := readPath(path, stdin)
		if err != nil {
			return nil, err
		}
		items = append(items, found...)
	}
	return items, nil
}

func readPath(path string, stdin io.Reader) ([]*Item, error) {
	if path == "-" && stdin != nil {
		data, err := io.ReadAll(stdin)
		if err != nil {
			return nil, fmt.Errorf("reading standard input: %w", err)
		}
		return Parse("<stdin>", data)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return readFolder(path)
	}
	return readFile(path)
}

func readFile(path string) ([]*Item, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Walk visits the files of a folder and of its subfolders, but for hidden subfolders.
func Walk(folder string, visit func(path string) error) error {
	// The trailing separator makes WalkDir follow a folder that is itself a link.
	root := filepath.Clean(folder) + string(filepath.Separator)
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == root:
			return err
		case !entry.IsDir():
			return visit(path)
		case strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		}
		return nil
	})
}

// readFolder passes over the rules, tests and kustomizations that usually sit beside sample objects.
func readFolder(folder string) ([]*Item, error) {
	var items []*Item
	files := 0
	err := Walk(folder, func(path string) error {
		if !holdsObjects(filepath.Base(path)) {
			return nil
		}
		found, err := readFile(path)
		if errors.Is(err, errRulesFile) || errors.Is(err, errEmpty) {
			return nil
		}
		items = append(items, found...)
		files++
		return err
	})
	if err == nil && files == 0 {
		err = fmt.Errorf("%s: the folder has no .yaml, .yml or .json file with objects", folder)
	}
	return items, err
}

func holdsObjects(name string) bool {
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(extension)) &&
		!strings.HasPrefix(name, ".") && !strings.HasSuffix(stem, "_test") && stem != "kustomization"
}

// errEmpty is an error because a failed `kubectl get` in a pipeline must not read as an empty cluster.
var errEmpty = errors.New("there is nothing in it; for no objects, give a List with `items: []`")

// Parse finds the objects in the content of one file.
func Parse(name string, data []byte) ([]*Item, error) {
	text, err := yamldoc.DecodeText(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	source := &file{name: name, text: text}
	start := bytes.TrimSpace(text)
	if len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return parseYAML(source)
	}
	items, jsonErr := parseJSON(source)
	if !errors.Is(jsonErr, errNotJSON) {
		return items, jsonErr
	}
	// Flow-style YAML starts as JSON does.
	items, err = parseYAML(source)
	if err != nil && (bytes.HasPrefix(bytes.TrimLeft(start, "{[ \t\r\n"), []byte(`"`)) || strings.HasSuffix(name, ".json")) {
		return nil, jsonErr
	}
	return items, err
}

type file struct {
	name string
	text []byte
}

func (f *file) positionAt(offset int) string {
	return fmt.Sprintf("%s:%d", f.name, 1+bytes.Count(f.text[:min(offset, len(f.text))], []byte("\n")))
}
