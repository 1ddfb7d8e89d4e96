package docs

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetend/tend/test/testenv"
)

var update = flag.Bool("update", false, "rewrite the output in console blocks")

// desk is a reader's folder: it has the examples and the chart, tend on the path, and no cluster.
type desk struct{ dir, home string }

func newDesk(t *testing.T) desk {
	d := desk{t.TempDir(), t.TempDir()}
	testenv.Must(t, os.Symlink(testenv.Binary(t), filepath.Join(d.home, "tend")))
	for _, folder := range []string{"examples", "charts"} {
		testenv.Must(t, os.Symlink(inCheckout(folder), filepath.Join(d.dir, folder)))
	}
	return d
}

func (d desk) save(t *testing.T, name, text string) {
	t.Helper()
	testenv.Must(t, os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o600))
}

// run returns what a terminal would show. Some examples are of failures, so the status is not judged.
func (d desk) run(t *testing.T, line string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", strings.ReplaceAll(line, "go run ./cmd/tend", "tend"))
	cmd.Dir = d.dir
	cmd.Env = []string{"HOME=" + d.home, "PATH=" + d.home + string(os.PathListSeparator) + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		testenv.Must(t, err)
	}
	return string(out)
}

// prompted returns the commands of a console block, with their continuation lines.
func prompted(text string) (commands []string) {
	for line := range strings.Lines(text) {
		if command, found := strings.CutPrefix(line, "$ "); found {
			commands = append(commands, command)
		} else if last := len(commands) - 1; last >= 0 && strings.HasSuffix(commands[last], "\\\n") {
			commands[last] += line
		}
	}
	return commands
}

func TestConsoleBlocksShowWhatIsPrinted(t *testing.T) {
	for _, p := range readPages(t) {
		t.Run(filepath.Base(p.name), func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			var updated strings.Builder
			copied := 0
			for _, b := range p.blocks() {
				if b.title != "" {
					d.save(t, b.title, b.text)
				}
				if b.language != "console" {
					continue
				}
				var shown string
				for _, command := range prompted(b.text) {
					shown += "$ " + command + d.run(t, command)
				}
				if diff := cmp.Diff(b.text, shown); diff != "" && (!*update || shown == "") {
					t.Fatalf("%s (-page +printed; -update accepts this):\n%s", b.where, diff)
				}
				updated.Write(p.source[copied:b.start])
				for line := range strings.Lines(shown) {
					if line != "\n" {
						updated.WriteString(b.indent)
					}
					updated.WriteString(line)
				}
				copied = b.end
			}
			if updated.Write(p.source[copied:]); *update {
				testenv.Must(t, os.WriteFile(inCheckout(p.name), []byte(updated.String()), 0o600))
			}
		})
	}
}
