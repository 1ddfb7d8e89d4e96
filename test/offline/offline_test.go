// Package offline tests plan, explain and test as a user without a cluster runs them.
package offline

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kubetend/tend/test/testenv"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

func TestScripts(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	for _, name := range []string{"tend", "kubectl-tend", "kubectl_complete-tend"} {
		testenv.Must(t, os.Symlink(testenv.Binary(t), filepath.Join(bin, name)))
	}
	for _, name := range []string{"kubectl", "helm"} {
		testenv.Must(t, os.Symlink(testenv.Tool(t, name), filepath.Join(bin, name)))
	}
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("CHART", filepath.Join(testenv.Root(), "charts", "tend"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status},
	})
}

// status is `status N PROGRAM ARG...`: exec, with that exit status.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
