package main

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"

	"github.com/kubetend/tend/test/testenv"
)

// stage runs commands in front of the audience. After a failure it does nothing more.
type stage struct {
	out        io.Writer
	err        error
	programs   map[string]string
	cluster    *testenv.Cluster
	controller *testenv.Process
}

func (s *stage) open() error {
	tend, err := testenv.BuildTend()
	if err != nil {
		return err
	}
	if s.cluster, err = testenv.Start(testenv.Options{}); err != nil {
		return err
	}
	s.programs = map[string]string{"tend": tend, "kubectl": s.cluster.Kubectl()}
	return nil
}

func (s *stage) close() {
	if s.controller != nil {
		s.controller.Signal(syscall.SIGTERM)
		<-s.controller.Done()
	}
	s.cluster.Stop()
}

func (s *stage) say(text string) {
	if s.err == nil {
		_, s.err = fmt.Fprintf(s.out, "\n# %s\n", text)
	}
}

func (s *stage) command(program string, args ...string) *exec.Cmd {
	cmd := s.cluster.Admin.Command(s.programs[program], args...)
	cmd.Dir = testenv.Root()
	return cmd
}

// announce prints the command line and returns the command, or nil after a failure.
func (s *stage) announce(program string, args []string, suffix string) *exec.Cmd {
	if s.err != nil {
		return nil
	}
	words := []string{"$", program}
	for _, arg := range args {
		if strings.ContainsAny(arg, `{"*`) {
			arg = "'" + arg + "'"
		}
		words = append(words, arg)
	}
	_, s.err = fmt.Fprintln(s.out, strings.Join(words, " ")+suffix)
	cmd := s.command(program, args...)
	cmd.Stdout, cmd.Stderr = s.out, s.out
	return cmd
}

// show runs a command to its end.
func (s *stage) show(program string, args ...string) {
	if cmd := s.announce(program, args, ""); cmd != nil {
		if err := cmd.Run(); err != nil {
			s.err = fmt.Errorf("%s %s: %w", program, strings.Join(args, " "), err)
		}
	}
}

// start runs the controller until close.
func (s *stage) start(program string, args ...string) {
	if cmd := s.announce(program, args, " &"); cmd != nil {
		s.controller, s.err = testenv.Launch(cmd)
	}
}

// await silently waits for an object, with a condition as `kubectl wait --for` takes it.
func (s *stage) await(object, condition string) {
	if s.err != nil {
		return
	}
	timeout := "--timeout=" + testenv.Patience.String()
	if out, err := s.command("kubectl", "-n", "demo", "wait", object, "--for="+condition, timeout).CombinedOutput(); err != nil {
		s.err = fmt.Errorf("waiting for %s (%s): %w: %s", object, condition, err, out)
	}
}
