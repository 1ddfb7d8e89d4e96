package plan_test

import (
	"fmt"
	"testing"
	"time"
)

func TestARuleThatReadsItsUsersSeesThemAll(t *testing.T) {
	for _, when := range []string{"related.users.all(u, has(u.metadata.labels))", "size(related.users) < 100", "size(variables.all) < 100"} {
		w := newWorld(t, `[{name: r, resource: configmaps, match: {labelSelector: old}, related: {users: {resource: "*", mentions: true}},
  variables: {all: related.users}, when: "`+when+`", actions: [delete: {}]}]`)
		for i := range 100 {
			w.create(fmt.Sprintf("Service a/idle-%d: {labels: {uses: settings}}", i))
		}
		w.create("Service a/last: {annotations: {uses: settings}}")
		w.create("ConfigMap a/settings: {labels: {old: x}}")
		w.expectNothingFor(time.Minute)
	}
}
