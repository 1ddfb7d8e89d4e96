package offline

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/creack/pty"

	"github.com/kubetend/tend/test/testenv"
)

// onTerminal returns what tend writes to a terminal that is 100 columns wide.
func onTerminal(t *testing.T, kind string, args ...string) string {
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), args...)
	cmd.Env = []string{"TERM=" + kind, "GORACE=atexit_sleep_ms=0"}
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 100})
	testenv.Must(t, err)
	out, _ := io.ReadAll(terminal) // Linux ends a terminal's output with an error.
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%.2000s", err, out)
	}
	testenv.Must(t, terminal.Close())
	return strings.ReplaceAll(string(out), "\r\n", "\n")
}

const (
	eraseLine = "\r\x1b[K"
	twoRules  = `rules:
  - {name: scratch-data, resource: configmaps, actions: [deleteExpired: {after: 1d}]}
  - name: notice
    resource: configmaps
    match: {names: [data-7]}
    actions: [event: {type: Normal, reason: Scratch, message: "This is scratch data, and a rule is going to delete it a day after its creation."}]`
)

// forecastOf returns the arguments for a forecast in which that many ConfigMaps expire, a second apart.
func forecastOf(t *testing.T, namespace string, count int) []string {
	var objects strings.Builder
	for i := range count {
		fmt.Fprintf(&objects, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": %q, "name": "data-%d", "creationTimestamp": %q}}`+"\n",
			namespace, i, time.Date(2026, time.January, 1, 0, 0, i, 0, time.UTC).Format(time.RFC3339))
	}
	return []string{
		"plan", "-f", testenv.TempFile(t, "rules.yaml", twoRules), "--objects", testenv.TempFile(t, "objects.json", objects.String()),
		"--now", "2026-01-01T12:00:00Z", "--until", "7d",
	}
}

func TestALongForecastFitsATerminal(t *testing.T) {
	t.Parallel()
	out := onTerminal(t, "xterm", forecastOf(t, "shop", 10_000)...)
	end := strings.LastIndex(out, eraseLine)
	if end < 0 || !strings.Contains(out[:end], "reading objects") || strings.Contains(out[:end], "\n") {
		t.Fatalf("want progress on one line, erased before the table; got %.500q", out)
	}
	table := out[end+len(eraseLine):]
	for line := range strings.Lines(table) {
		if utf8.RuneCountInString(strings.TrimSuffix(line, "\n")) > 100 {
			t.Fatalf("this line wraps: %s", line)
		}
	}
	if rows := strings.Count(table, "  delete  ConfigMap shop/data-"); rows != 10_000 {
		t.Errorf("%d rows are deletes, want 10000", rows)
	}
	for _, want := range []string{
		"…\n",
		"\nJan 02 02:46:39  delete  ConfigMap shop/data-9999  scratch-data  expired 2026-01-02T02:46:39Z\n",
		"\n  notice: 1 event\n  scratch-data: 10000 delete\n",
	} {
		if !strings.Contains(table, want) {
			t.Errorf("no %q in:\n%.500s\n...\n%s", want, table, table[max(0, len(table)-500):])
		}
	}
}

func TestLongNamesFoldTheTable(t *testing.T) {
	t.Parallel()
	out := onTerminal(t, "xterm", forecastOf(t, "team-data-platform-staging-eu-west", 1)...)
	const want = `TIME (UTC)       ACTION  OBJECT
Jan 02 00:00:00  delete  ConfigMap team-data-platform-staging-eu-west/data-0
    rule scratch-data: expired 2026-01-02T00:00:00Z
`
	if !strings.Contains(out, want) {
		t.Errorf("got:\n%s\nwant:\n%s", out, want)
	}
}

func TestADumbTerminalGetsPlainText(t *testing.T) {
	t.Parallel()
	out := onTerminal(t, "dumb", forecastOf(t, "shop", 10)...)
	if strings.ContainsAny(out, "\x1b\r…") || !strings.Contains(out, "a day after its creation.") {
		t.Errorf("want no progress and whole reasons, got %q", out)
	}
}
