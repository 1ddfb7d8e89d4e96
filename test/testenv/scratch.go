package testenv

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// The reaper reads a pipe that only this process holds open, so it wakes however
// this process ends, even by SIGKILL. It then kills the children that still have
// a pid file, and removes the scratch folder.
const reaper = `cat >/dev/null
for file in "$0"/*/pid; do kill -9 "$(cat "$file")"; done
rm -rf "$0" || { sleep 1; rm -rf "$0"; }`

// lifeline is global so that the garbage collector never closes it.
var lifeline io.WriteCloser //nolint:unused // Being held is its use.

var scratch = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "tend-test-")
	if err != nil {
		return "", err
	}
	cmd := exec.Command("sh", "-c", reaper, dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of Ctrl-C
	if lifeline, err = cmd.StdinPipe(); err != nil {
		return "", err
	}
	return dir, cmd.Start()
})

// workDir is the folder of one child process, or of one user.
type workDir string

func newWorkDir(name string) (workDir, error) {
	parent, err := scratch()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, name+"-")
	return workDir(dir), err
}

func (d workDir) path(name string) string { return filepath.Join(string(d), name) }

// launcher writes a script that records its pid and then becomes program.
// envtest does not tell the pids of the processes it starts.
func (d workDir) launcher(program string) (string, error) {
	path := d.path(filepath.Base(program))
	script := fmt.Sprintf("#!/bin/sh\necho $$ >%s\nexec %s \"$@\" >>%s 2>&1\n", shellQuote(d.path("pid")), shellQuote(program), shellQuote(d.path("log")))
	// A fork while the script is open for writing would make running it fail as "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return path, os.WriteFile(path, []byte(script), 0o700)
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// pid is 0 when the folder's process is not running.
func (d workDir) pid() int {
	text, _ := os.ReadFile(d.path("pid"))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

func (d workDir) forgetPid() { _ = os.Remove(d.path("pid")) }

// kill ends the folder's process and waits until it has gone. A graceful stop
// would keep nothing of value, and takes an API server with open watches a minute.
func (d workDir) kill() {
	if pid := d.pid(); pid > 0 && syscall.Kill(pid, syscall.SIGKILL) == nil {
		for end := time.Now().Add(Patience); syscall.Kill(pid, 0) == nil && time.Now().Before(end); {
			time.Sleep(5 * time.Millisecond)
		}
	}
	d.forgetPid()
}

// logTail returns the end of what a launcher's program printed.
func (d workDir) logTail() string {
	text, _ := os.ReadFile(d.path("log"))
	return tail(string(text), 20)
}

func tail(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
