package docs

import (
	"regexp"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubetend/tend/rules"
)

var holdsRules = regexp.MustCompile(`(?m)^ *rules:\s*(#.*\s*)*(- |\[\{)`)

func TestRuleBlocksLoad(t *testing.T) {
	t.Parallel()
	loaded := 0
	for _, p := range readPages(t) {
		for _, b := range p.blocks() {
			if b.language != "yaml" {
				continue
			}
			_, err := yaml.YAMLToJSONStrict([]byte(b.text))
			if holdsRules.MatchString(b.text) {
				_, err = rules.Load([]rules.Source{{Name: "block", Data: []byte(b.text)}})
				loaded++
			}
			switch {
			case b.invalid && err == nil:
				t.Errorf("%s is marked invalid, and loads", b.where)
			case !b.invalid && err != nil:
				t.Errorf("%s: %v", b.where, err)
			}
		}
	}
	if loaded == 0 {
		t.Error("no block holds rules")
	}
}
