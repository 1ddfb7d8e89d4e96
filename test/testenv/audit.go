package testenv

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const managerUser = "controller-manager"

const defaultAuditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  - {level: None, users: ["system:apiserver", "system:anonymous", ` + managerUser + `]}
  - {level: None, users: [admin], verbs: [get, list, watch]}
  - {level: Request}
`

// AuditEvent is a request as the API server logged it. A watch has two: one at
// stage ResponseStarted and one at ResponseComplete.
type AuditEvent struct {
	Stage, Verb, RequestURI, UserAgent string
	User, ImpersonatedUser             struct{ Username string }
	ObjectRef                          struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	ResponseStatus                     struct{ Code int }
	RequestObject, ResponseObject      json.RawMessage
	Received                           time.Time `json:"requestReceivedTimestamp"`
	Logged                             time.Time `json:"stageTimestamp"`
}

// IsWrite reports whether the request asked for a change, even as a dry run.
func (e AuditEvent) IsWrite() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, e.Verb)
}

// IsDryRun reports whether the request had dryRun=All, which a delete carries in its body.
func (e AuditEvent) IsDryRun() bool {
	return strings.Contains(e.RequestURI, "dryRun=All") || e.Verb == "delete" && strings.Contains(string(e.RequestObject), `"dryRun":["All"]`)
}

func (e AuditEvent) String() string {
	return fmt.Sprintf("%s %s %s -> %d", e.Verb, e.RequestURI, e.RequestObject, e.ResponseStatus.Code)
}

type auditLog struct {
	path string

	mu     sync.Mutex
	offset int64
	events []AuditEvent
}

// configure writes the policy and returns the API server's flags.
func (l *auditLog) configure(dir workDir, options Options) ([]string, error) {
	if !options.Audit && options.AuditPolicy == "" {
		return nil, nil
	}
	l.path = dir.path("audit.log")
	policy := dir.path("audit-policy.yaml")
	flags := []string{"--audit-policy-file=" + policy, "--audit-log-path=" + l.path, "--audit-log-maxsize=1000000"}
	return flags, os.WriteFile(policy, []byte(cmp.Or(options.AuditPolicy, defaultAuditPolicy)), 0o600)
}

// AuditPath is the audit log's file, for a reader that cannot hold all of it.
func (c *Cluster) AuditPath() string { return c.audit.path }

// Audit returns the requests of one user so far, or everyone's if user is nil.
// A request is logged just after it is answered.
func (c *Cluster) Audit(t testing.TB, user *User) []AuditEvent {
	t.Helper()
	c.audit.mu.Lock()
	defer c.audit.mu.Unlock()
	Must(t, c.audit.readNew())
	var events []AuditEvent
	for _, event := range c.audit.events {
		if user == nil || event.User.Username == user.Name {
			events = append(events, event)
		}
	}
	return events
}

// Writes returns the requests of Audit that asked for a change.
func (c *Cluster) Writes(t testing.TB, user *User) []AuditEvent {
	t.Helper()
	return slices.DeleteFunc(c.Audit(t, user), func(e AuditEvent) bool { return !e.IsWrite() })
}

func (l *auditLog) readNew() error {
	if l.path == "" {
		return errors.New("the cluster was started without Options.Audit")
	}
	file, err := os.Open(l.path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Seek(l.offset, io.SeekStart); err != nil {
		return err
	}
	for reader := bufio.NewReader(file); ; {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil // a line without its end is still being written
		}
		var event AuditEvent
		if err := errors.Join(err, json.Unmarshal(line, &event)); err != nil {
			return fmt.Errorf("reading the audit log: %w", err)
		}
		l.offset += int64(len(line))
		l.events = append(l.events, event)
	}
}
