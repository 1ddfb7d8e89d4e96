// Command mutants shows that the campaign's checker works. It builds tend with one
// safeguard taken out at a time, and expects the campaign to fail for that very reason.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubetend/tend/test/testenv"
)

// A mutant replaces one piece of text in one file.
type mutant struct {
	name, file, old, replacement string
	// faults, if set, are the only ones injected: another can delay a wrong delete until it is right.
	faults string
	// verdicts match what the checker must say of it.
	verdicts []string
}

var mutants = []mutant{
	{
		name: "precondition", file: "engine/internal/execute/api.go",
		old:      "ResourceVersion: new(c.Object.ResourceVersion()),",
		verdicts: []string{`wrong delete: tickets .* had not expired.*`},
	},
	{
		name: "confirmation", file: "engine/internal/removal/confirm.go",
		old:         "if b.Stage == Cleanup {",
		replacement: `if b.Stage == Cleanup || a.Destroys && a.Target == "" {`,
		verdicts:    []string{`wrong delete: configmaps .* a Pod used it`},
	},
	{
		name: "ordering", file: "engine/internal/plan/cleanup.go",
		old:         "var at int",
		replacement: "for i := range c.action.Steps { c.steps.runAll(c.action.Steps[i : i+1]) }\nvar at int",
		verdicts:    []string{`skipped cleanup: .* (deleted before its database was drained|ran before the steps ahead of it were done)`},
	},
	{
		name: "patch-precondition", file: "engine/internal/execute/api.go",
		old:      `metadata["resourceVersion"] = c.Object.ResourceVersion()`,
		verdicts: []string{`lost foreign data: .* became`},
	},
	{
		name: "archive", file: "engine/internal/archive/archive.go",
		old:         "return change.Hold(topicFull, a.Now().Add(askAgain)), nil",
		replacement: "return change.Result{}, nil",
		verdicts:    []string{`wrong delete: reports .* no copy of it`},
	},
	{
		name: "volume", file: "engine/internal/volume/free.go",
		old:         "return r.Early || !r.Now.Before(v.Until())",
		replacement: "return r.Early || !v.Bound()",
		verdicts:    []string{`wrong delete: persistentvolumes .* put back early`},
	},
	{
		name: "pause", file: "engine/internal/guard/halt.go",
		old:         "func (c *Chain) Paused(made *change.Change) string {",
		replacement: "func (c *Chain) Paused(made *change.Change) string {\nif c != nil { return \"\" }",
		verdicts:    []string{`change while paused: .*`},
	},
	{
		name: "prune", file: "engine/internal/plan/remove.go", faults: "return hidden",
		old:         "if x.Change.Confirmed && c.in.Live != nil {",
		replacement: "if x.Change.Confirmed && c.in.Live != nil && !x.Pruned {",
		verdicts:    []string{`wrong delete: seats .* had not dropped its member`},
	},
	{
		name: "timer", file: "engine/internal/plan/selection.go", faults: "field zeroed",
		old:         "case !change.Inconclusive(cause):",
		replacement: "case cause == nil:",
		verdicts:    []string{`wrong delete: deployments .* broken for only .*`},
	},
	{
		name: "halt", file: "engine/internal/holds/halt.go", faults: "sudden loss",
		old:         "if e.halt == nil {",
		replacement: "if e.standing == \"\" { e.halt = nil }\nif e.halt == nil {",
		verdicts:    []string{`wrong delete: claims .* due since its rule was halted`},
	},
	{
		name: "within", file: "engine/internal/holds/halt.go", faults: "gradual loss",
		old:         "count.Due+count.Soon+deleted,",
		replacement: "count.Due,",
		verdicts:    []string{`wrong delete: claims .* with no halt`},
	},
	{
		name: "version", file: "engine/internal/holds/versions.go", faults: "gains a version",
		old:         "func (v *versions) changed(rule Rule) (types []*kube.Type) {",
		replacement: "func (v *versions) changed(rule Rule) (types []*kube.Type) {\nif v != nil { return nil }",
		verdicts:    []string{`wrong delete: backups .* to be retained`},
	},
	{
		name: "poll", file: "engine/internal/poll/poll.go", faults: "none",
		old:         "(r.Stale.IsZero() || now.Before(r.Stale))",
		replacement: "true",
		verdicts:    []string{`wrong delete: previews .* no recent poll had found it closed`},
	},
	{
		name: "notice", file: "engine/internal/plan/notices.go", faults: "none",
		old:         "kube.Later(notice.Told, notice.Given.Add(a.Notice.Period))",
		replacement: "notice.Given",
		verdicts:    []string{`wrong delete: previews .* had not had a notice.*`},
	},
	{
		name: "cascade", file: "engine/internal/guard/spared.go", faults: "spared (object|claim)",
		old:         "range slices.Concat(c.Owned, c.Dependents) {",
		replacement: "range slices.Concat(c.Owned, c.Dependents)[:0] {",
		verdicts:    []string{`spared object lost: .* along with namespaces.*`, `spared object lost: .* along with statefulsets.*`},
	},
	{
		name: "namespace", file: "engine/internal/guard/spared.go", faults: "spared Namespace",
		old:         "marks(c.Namespace.Object, c.Now)",
		replacement: "marks(nil, c.Now)",
		verdicts:    []string{`wrong delete: tickets .* its Namespace was spared`},
	},
	{
		name: "wanted", file: "engine/internal/guard/spared.go", faults: "child moved",
		old:         "because(Defers, c.Wanted)",
		replacement: "Reason{}",
		verdicts:    []string{`wanted child lost: .*`},
	},
	{
		name: "edit", file: "engine/internal/removal/claims.go", faults: "typo in a pruning rule",
		old:         "all.Unyielded()",
		replacement: "all.Unyielded()[:0]",
		verdicts:    []string{`wanted child lost: .*`},
	},
	{
		name: "absence", file: "engine/internal/progress/aside.go", faults: "typo in a cleanup rule",
		old:         "const KeptFor = 7 * 24 * time.Hour",
		replacement: "const KeptFor = -time.Hour",
		verdicts:    []string{`leak: .* registered 2 times`},
	},
	{
		name: "rollback", file: "engine/internal/bind/renames.go", faults: "cleanup rule renamed",
		old:      "stored = append(stored, later)",
		verdicts: []string{`leak: .* registered 2 times`},
	},
	{
		name: "lingering", file: "engine/internal/source/lingering.go", faults: "cleanup rule moved",
		old:         "const lingerFor = 10 * time.Minute",
		replacement: "const lingerFor = -time.Minute",
		verdicts:    []string{`leak: .* left behind`},
	},
}

// The arguments, if any, name the mutants to try.
func main() {
	status, tried := 0, 0
	for _, m := range mutants {
		if len(os.Args) > 1 && !slices.Contains(os.Args[1:], m.name) {
			continue
		}
		tried++
		verdicts, err := m.try()
		if err != nil {
			fmt.Printf("FAIL %s: %v\n", m.name, err)
			status = 1
			continue
		}
		for _, found := range verdicts {
			fmt.Printf("ok   %s: caught %d times, first as: %s\n", m.name, len(found), found[0])
		}
	}
	if tried == 0 {
		fmt.Println("FAIL no such mutant")
		status = 1
	}
	os.Exit(status)
}

// source is the mutant's version of its file.
func (m mutant) source() ([]byte, error) {
	original, err := os.ReadFile(filepath.Join(testenv.Root(), m.file))
	if err != nil {
		return nil, err
	}
	if n := strings.Count(string(original), m.old); n != 1 {
		return nil, fmt.Errorf("%s has %q %d times, not once: update the mutant %q in test/soak/mutants", m.file, m.old, n, m.name)
	}
	return []byte(strings.Replace(string(original), m.old, m.replacement, 1)), nil
}

func (m mutant) build(dir string) (binary string, err error) {
	source, err := m.source()
	if err != nil {
		return "", err
	}
	binary, mutated, overlay := filepath.Join(dir, "tend"), filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(testenv.Root(), m.file): mutated}})
	if err := errors.Join(err, os.WriteFile(mutated, source, 0o600), os.WriteFile(overlay, replacements, 0o600)); err != nil {
		return "", err
	}
	if out, err := goCommand("build", "-overlay", overlay, "-o", binary, "./cmd/tend").CombinedOutput(); err != nil {
		return "", fmt.Errorf("it does not build: %w\n%s", err, out)
	}
	return binary, nil
}

// try runs the campaign on the mutant, and returns the violations that match each of its verdicts.
func (m mutant) try() ([][]string, error) {
	dir, err := os.MkdirTemp("", "tend-mutant-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary, err := m.build(dir)
	if err != nil {
		return nil, err
	}
	campaign := goCommand("test", "-count=1", "-timeout=20m", "-run=TestCampaign", "./test/soak")
	if m.faults != "" {
		campaign.Args = append(campaign.Args, "-faults="+m.faults, "-duration=30s")
	}
	campaign.Env = append(os.Environ(), "TEND_BINARY="+binary)
	out, err := campaign.CombinedOutput()
	if err == nil {
		return nil, errors.New("the campaign passed")
	}
	var verdicts [][]string
	for _, verdict := range m.verdicts {
		found := regexp.MustCompile(verdict).FindAllString(string(out), -1)
		if len(found) == 0 {
			return nil, fmt.Errorf("the campaign failed, but not with %q:\n%s", verdict, out)
		}
		verdicts = append(verdicts, found)
	}
	return verdicts, nil
}

func goCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = testenv.Root()
	return cmd
}
