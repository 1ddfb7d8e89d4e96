package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

// patience bounds each wait, so that a stuck row fails and the next one runs.
const patience = 3 * time.Minute

// process is a program under measurement. It writes to a file, as it would to a container's log.
type process struct {
	*testenv.Process
	began   time.Time
	logPath string
}

func (b *bench) launch(cmd *exec.Cmd) *process {
	output := must(os.Create(filepath.Join(b.dir, testenv.UniqueName("log"))))
	defer func() { _ = output.Close() }()
	cmd.Stdout, cmd.Stderr = output, output
	p := &process{began: time.Now(), logPath: output.Name()}
	p.Process = must(testenv.Launch(cmd))
	b.later(p.Kill)
	return p
}

func (b *bench) baseline(user *testenv.User, env []string, args ...string) *process {
	cmd := user.Command(b.self, append([]string{baselineCommand}, args...)...)
	cmd.Env = append(cmd.Env, env...)
	return b.launch(cmd)
}

func (b *bench) file(name, text string) string {
	path := filepath.Join(b.dir, testenv.UniqueName("file")+"-"+name)
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (p *process) output() string { return string(must(os.ReadFile(p.logPath))) }

func (p *process) failf(format string, args ...any) {
	output := p.output()
	failf("%s; the output ends:\n%s", fmt.Sprintf(format, args...), output[max(0, len(output)-2000):])
}

// await polls until holds, and fails if the process ends first.
func (p *process) await(what string, holds func() bool) {
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		exited := p.Exited()
		if holds() {
			return
		}
		if exited || time.Now().After(deadline) {
			p.failf("this never became true: %s", what)
		}
	}
}

// settle waits until the process has used no more than one clock tick in half a second.
func (p *process) settle() {
	p.await("the process is idle", func() bool {
		before := p.cpuSeconds()
		time.Sleep(500 * time.Millisecond)
		return p.cpuSeconds()-before < 1.5/ticksPerSecond
	})
}

func (p *process) proc(name string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.Pid(), name))
	if err != nil {
		p.failf("%v", err)
	}
	return string(text)
}

const ticksPerSecond = 100

// cpuSeconds is user and system time so far.
func (p *process) cpuSeconds() float64 {
	stat := p.proc("stat")
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	return float64(must(strconv.Atoi(fields[11]))+must(strconv.Atoi(fields[12]))) / ticksPerSecond
}

// peakMiB is the highest resident set size so far.
func (p *process) peakMiB() float64 {
	peak := statusMiB(p.proc("status"), "VmHWM:")
	if peak == 0 {
		p.failf("the kernel reports no peak memory")
	}
	return peak
}

// statusMiB reads a field of a process's status. It is zero if the field is missing.
func statusMiB(status, field string) float64 {
	_, rest, found := strings.Cut(status, field)
	if !found {
		return 0
	}
	return float64(must(strconv.Atoi(strings.Fields(rest)[0]))) / 1024
}

// controller is a `tend run` with its default flags, on one namespace or with "" on all, and with a state of its own.
type controller struct {
	*process
	url string
	cmd *exec.Cmd
}

// tendCommand returns a controller that has no process yet.
func (b *bench) tendCommand(user *testenv.User, rules string) *controller {
	address := must(testenv.FindFreeAddress())
	cmd := user.Command(b.tend, "run", "-f", b.file("rules.yaml", rules), "--instance", testenv.UniqueName("tend"), "--listen", address)
	return &controller{url: "http://" + address, cmd: cmd}
}

func (b *bench) startTend(user *testenv.User, namespace, rules string, env ...string) *controller {
	c := b.tendCommand(user, rules)
	if namespace != "" {
		c.cmd.Args = append(c.cmd.Args, "-n", namespace)
	}
	c.cmd.Env = append(c.cmd.Env, env...)
	c.process = b.launch(c.cmd)
	return c
}

// restart ends tend so that it gives up its Lease, and starts the same instance again.
func (b *bench) restart(c *controller) *controller {
	c.Signal(syscall.SIGTERM)
	c.await("tend has ended", c.Exited)
	c.stop()
	cmd := exec.Command(c.cmd.Path, c.cmd.Args[1:]...)
	cmd.Env = c.cmd.Env
	return &controller{b.launch(cmd), c.url, cmd}
}

func (c *controller) get(path string) (body string, ok bool) {
	response, err := http.Get(c.url + path)
	if err != nil {
		return "", false
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	return string(text), err == nil && response.StatusCode == http.StatusOK
}

func (c *controller) visits() float64 {
	metrics, _ := c.get("/metrics")
	return sumMetric(metrics, "tend_visits_total")
}

// awaitVisits waits until tend has looked at count objects and is idle.
func (c *controller) awaitVisits(count int) {
	c.await("tend is ready", func() bool {
		_, ready := c.get("/readyz")
		return ready
	})
	c.await(fmt.Sprintf("tend has made %d visits", count), func() bool {
		c.settle()
		return c.visits() >= float64(count)
	})
}

// stop ends tend, and fails if it met an error: the figures would be of something else.
func (c *controller) stop() { c.stopExpecting(func(string) bool { return false }) }

func (c *controller) stopExpecting(expected func(line string) bool) {
	c.Kill()
	for line := range strings.Lines(c.output()) {
		if strings.Contains(line, "level=ERROR") && !expected(line) {
			failf("tend logged %s", line)
		}
	}
}
