package main

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/kubetend/tend/test/testenv"
)

// auditing logs the requests of all but the control plane and the benchmark itself.
// Logging slows the server, so rows that measure speed name few verbs or do without it.
func auditing(verbs string) testenv.Options {
	return testenv.Options{AuditPolicy: `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, users: ["system:apiserver", "system:anonymous", admin]}
  - {level: Metadata, verbs: [` + verbs + `]}`}
}

// audited returns a user's requests so far, one event for each.
func (c *cluster) audited(user *testenv.User) (events []testenv.AuditEvent) {
	for line := range strings.Lines(string(must(os.ReadFile(c.AuditPath())))) {
		if !strings.HasSuffix(line, "\n") {
			break // still being written
		}
		var event testenv.AuditEvent
		check(json.Unmarshal([]byte(line), &event))
		if event.User.Username == user.Name && (event.Verb != "watch" || event.Stage == "ResponseStarted") {
			events = append(events, event)
		}
	}
	return events
}

func (c *cluster) newUser() *testenv.User { return must(c.AddSuperuser(testenv.UniqueName("user"))) }
