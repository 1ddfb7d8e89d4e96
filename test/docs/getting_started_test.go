package docs

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

const gettingStarted = "docs/getting-started.md"

func TestGettingStartedIsShortAndComesFirst(t *testing.T) {
	t.Parallel()
	if words := len(strings.Fields(string(readPage(t, gettingStarted).source))); words > 1100 {
		t.Errorf("%s has %d words, want about 1,000", gettingStarted, words)
	}
	if first := readPage(t, "README.md").links(t)[0]; first.Path != gettingStarted {
		t.Errorf("the README points first to %s", first)
	}
}

func TestTheRulesOfGettingStartedDoWhatItSays(t *testing.T) {
	t.Parallel()
	p := readPage(t, gettingStarted)
	blocks := p.blocks()
	trial := blocks[slices.IndexFunc(blocks, func(b block) bool { return b.title == "rules.yaml" })].text
	labels := regexp.MustCompile(`kubectl label namespace (\S+) (\S+)=(\S+)`).FindAllStringSubmatch(string(p.source), -1)
	namespaces := ""
	for _, label := range labels {
		namespaces += "  Namespace " + label[1] + ": {labels: {" + label[2] + `: "` + label[3] + "\"}}\n"
	}
	objects := "objects:\n" + namespaces + `
  ConfigMap tend-trial/leftover: {data: {greeting: hello}}
  ConfigMap tend-trial/kube-root-ca.crt:
  ConfigMap shop/unused: {age: 1w}
  ConfigMap other/untouched: {age: 1w}
`
	d := newDesk(t)
	d.save(t, "trial.yaml", trial)
	d.save(t, "trial_test.yaml", objects+`
tests:
  - name: only the trial's ConfigMap goes, after a minute
    steps: [advance: 59s, actions: [], advance: 1s, gone: ConfigMap tend-trial/leftover, advance: 30d, actions: [delete ConfigMap tend-trial/leftover]]
`)
	d.save(t, "real.yaml", regexp.MustCompile(`(?m)^ +with:.*\n`).ReplaceAllString(trial, ""))
	d.save(t, "real_test.yaml", objects+`
tests:
  - name: without with, only what has opted in goes, after a week
    steps: [advance: 6d23h, actions: [], advance: 1h, gone: ConfigMap shop/unused, advance: 30d, actions: [delete ConfigMap shop/unused]]
`)
	if out := d.run(t, "tend test trial_test.yaml real_test.yaml"); !strings.Contains(out, "2 passed, 0 failed") {
		t.Error(out)
	}
}
