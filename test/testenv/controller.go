package testenv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// Controller is a running `tend run`.
type Controller struct {
	*Process
	URL string // of its /metrics, /healthz and /readyz
}

// LogLine is one line of the controller's log.
type LogLine struct {
	Time                                            time.Time
	Level, Msg, Rule, Action, Object, Reason, Error string
	Raw                                             string `json:"-"`
}

// StartTend starts tend with args, which begin with "run", followed by flags for JSON
// logs and a loopback listener. When the test ends the process is killed, a data race
// or a crash fails the test, and a failed test shows the log.
func (u *User) StartTend(t testing.TB, args ...string) *Controller {
	t.Helper()
	program, address := Binary(t), FreeAddress(t)
	p, err := Launch(u.Command(program, slices.Concat(args, []string{"--log-format=json", "--listen=" + address})...))
	Must(t, err)
	t.Cleanup(func() {
		p.Kill()
		failOnCrash(t, p.Stderr())
		if t.Failed() {
			t.Logf("end of the log of tend %s:\n%s", strings.Join(args, " "), tail(p.Stderr(), 40))
		}
	})
	return &Controller{Process: p, URL: "http://" + address}
}

var ports atomic.Int64

// FindFreeAddress returns a loopback address on which nothing listens. Its port is below
// the range that the kernel hands out, so no connection takes it in the meantime.
func FindFreeAddress() (string, error) {
	for range 1000 {
		port := 10000 + (int64(os.Getpid())*997+ports.Add(1))%20000
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			return listener.Addr().String(), listener.Close()
		}
	}
	return "", errors.New("no free loopback port")
}

// FreeAddress is FindFreeAddress for a test.
func FreeAddress(t testing.TB) string {
	t.Helper()
	address, err := FindFreeAddress()
	Must(t, err)
	return address
}

// Logs returns the lines so far that contain all of the texts.
func (c *Controller) Logs(texts ...string) []LogLine {
	var lines []LogLine
	for raw := range strings.Lines(c.Stderr()) {
		if strings.HasSuffix(raw, "\n") && containsAll(raw, texts) {
			line := LogLine{Raw: raw}
			_ = json.Unmarshal([]byte(raw), &line) // a line that is not JSON has only Raw
			lines = append(lines, line)
		}
	}
	return lines
}

// Problems returns the warnings and errors among Logs.
func (c *Controller) Problems(texts ...string) []LogLine {
	return slices.DeleteFunc(c.Logs(texts...), func(line LogLine) bool { return line.Level != "WARN" && line.Level != "ERROR" })
}

// WaitLog waits for a line that contains all of the texts, and returns the first.
func (c *Controller) WaitLog(t testing.TB, texts ...string) LogLine {
	t.Helper()
	c.wait(t, fmt.Sprintf("tend logs %q", texts), func() bool { return len(c.Logs(texts...)) > 0 })
	return c.Logs(texts...)[0]
}

// WaitReady waits until /readyz answers 200, as a standby's does too.
func (c *Controller) WaitReady(t testing.TB) *Controller {
	t.Helper()
	c.wait(t, "tend is ready", c.Ready)
	return c
}

// Ready reports whether /readyz answers 200 now.
func (c *Controller) Ready() bool {
	status, _, err := fetch(background, http.MethodGet, c.URL+"/readyz", "")
	return err == nil && status == http.StatusOK
}

// WaitLeading waits until the controller is ready and at work.
func (c *Controller) WaitLeading(t testing.TB) *Controller {
	t.Helper()
	c.WaitLog(t, `"msg":"leading"`)
	return c.WaitReady(t)
}

// wait is Eventually, but gives up as soon as the process has ended.
func (c *Controller) wait(t testing.TB, what string, holds func() bool) {
	t.Helper()
	Eventually(t, what, func() bool {
		exited, held := c.Exited(), holds()
		if exited && !held {
			t.Fatalf("tend ended before this was true: %s", what)
		}
		return held
	})
}

// Metrics returns the text of /metrics.
func (c *Controller) Metrics(t testing.TB) string {
	t.Helper()
	_, text, err := fetch(background, http.MethodGet, c.URL+"/metrics", "")
	Must(t, err)
	return text
}

// Metric sums the series of a metric that have all of the labels, each written as
// `rule="name"`. It is 0 if there is none.
func (c *Controller) Metric(t testing.TB, name string, labels ...string) (sum float64) {
	t.Helper()
	for line := range strings.Lines(c.Metrics(t)) {
		if (strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")) && containsAll(line, labels) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			Must(t, err)
			sum += value
		}
	}
	return sum
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func fetch(ctx context.Context, method, url, body string) (status int, answer string, err error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}
