package testenv

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Process is a child process whose output is kept.
type Process struct {
	cmd            *exec.Cmd
	stdout, stderr output
	done           chan struct{}
}

// Result is what a finished process left.
type Result struct {
	Stdout, Stderr string
	Status         int // -1 if a signal ended it
}

// Command prepares a program to run as u, for Launch.
func (u *User) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = u.Env()
	return cmd
}

// Launch starts cmd and keeps the output that is not already directed elsewhere.
func Launch(cmd *exec.Cmd) (*Process, error) {
	dir, err := newWorkDir("process")
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, done: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	err = os.WriteFile(dir.path("pid"), []byte(strconv.Itoa(p.Pid())), 0o600)
	go func() {
		_ = cmd.Wait() // the status is read from ProcessState
		_ = os.RemoveAll(string(dir))
		close(p.done)
	}()
	if err != nil {
		p.Kill()
		return nil, err
	}
	return p, nil
}

// Exec runs a program as u to its end. A non-zero status does not fail the test.
func (u *User) Exec(t testing.TB, program string, args ...string) Result {
	t.Helper()
	p, err := Launch(u.Command(program, args...))
	Must(t, err)
	defer p.Kill()
	result := p.Wait(t)
	failOnCrash(t, result.Stderr)
	return result
}

// Tend runs a tend command as u to its end.
func (u *User) Tend(t testing.TB, args ...string) Result {
	t.Helper()
	return u.Exec(t, Binary(t), args...)
}

// OK ends the test unless the status is 0, and returns the standard output.
func (r Result) OK(t testing.TB) string {
	t.Helper()
	if r.Status != 0 {
		t.Fatalf("status %d\n%s\n%s", r.Status, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Stderr returns what the process has written there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Terminate sends SIGTERM and waits for the end.
func (p *Process) Terminate(t testing.TB) Result {
	t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait(t)
}

// Wait waits for the process to end by itself.
func (p *Process) Wait(t testing.TB) Result {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		t.Fatalf("%s is still running after %s:\n%s", p.cmd, Patience, tail(p.Stderr(), 40))
	}
	return Result{p.stdout.String(), p.Stderr(), p.cmd.ProcessState.ExitCode()}
}

func failOnCrash(t testing.TB, stderr string) {
	t.Helper()
	for _, sign := range []string{"WARNING: DATA RACE", "\npanic: ", "\nfatal error: "} {
		if _, report, found := strings.Cut("\n"+stderr, sign); found {
			t.Errorf("%s%.6000s", sign, report)
		}
	}
}

type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
