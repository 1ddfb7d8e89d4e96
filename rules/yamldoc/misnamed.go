package yamldoc

import (
	"bytes"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// wrongEnding is the error for rules that would be passed over for their name.
func wrongEnding(name string) error {
	const message = "it holds rules, but its name does not end in .yaml, .yml or .json; rename it, or add .disabled to leave it out"
	return Diagnostics{{Position: Position{File: name}, Message: message}}
}

var asideEnding = regexp.MustCompile(`(?i)([~#]|[._-](disabled|off|bak|backup|old|orig|save|example|sample|tmp|swp))$`)

// setAside reports whether a name says that it is not to be read, or is that of a copy of a file which is.
func setAside(name string, siblings []string) bool {
	return asideEnding.MatchString(name) ||
		slices.ContainsFunc(siblings, func(sibling string) bool { return HasExtension(sibling) && strings.HasPrefix(name, sibling) })
}

// contentOf is empty for what could be no rules file.
func contentOf(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxBytes {
		return nil
	}
	data, _ := os.ReadFile(path) // A folder may hold files that are not ours to read.
	return data
}

var beginsWithRules = regexp.MustCompile(`^(\s|#.*|---|\{)*["']?rules["']?\s*:`)

// holdsRules reports whether a text has a list of tend's rules at its top or, if it does not parse, begins like one.
// Prose and scripts that quote rules do not count, and neither do the rules of Roles or of other tools.
func holdsRules(data []byte) bool {
	text, err := DecodeText(data)
	if err != nil || !bytes.Contains(text, []byte("rules")) {
		return false
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document struct {
			Rules []struct{ Actions, Use yaml.Node }
		}
		err := decoder.Decode(&document)
		if _, otherShape := errors.AsType[*yaml.TypeError](err); err != nil && !otherShape {
			return !errors.Is(err, io.EOF) && beginsWithRules.Match(text)
		}
		for _, rule := range document.Rules {
			if !rule.Actions.IsZero() || !rule.Use.IsZero() {
				return true
			}
		}
	}
}
