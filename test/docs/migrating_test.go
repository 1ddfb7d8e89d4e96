package docs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

func TestDeploymentTimeCountsFromCreationAtTheEarliest(t *testing.T) {
	t.Parallel()
	d, tried := newDesk(t), 0
	for _, b := range readPage(t, "docs/migrating.md").blocks() {
		if !strings.Contains(b.text, "'deployment-time'") {
			continue
		}
		ttl := "janitor/ttl: 4h"
		if !strings.Contains(b.text, "variables.ttl") {
			ttl = "team: a"
		}
		testenv.Must(t, os.WriteFile(filepath.Join(d.dir, "janitor.yaml"), []byte(b.text), 0o600))
		testenv.Must(t, os.WriteFile(filepath.Join(d.dir, "janitor_test.yaml"), []byte(`
tests:
  - name: the later of the two times counts
    objects:
      Deployment a/pr-restored: {age: 1m, annotations: {deployment-time: $now-30d, `+ttl+`}}
      Deployment a/pr-redeployed: {age: 30d, annotations: {deployment-time: $now-1m, `+ttl+`}}
      Deployment a/pr-old: {age: 30d, annotations: {`+ttl+`}}
    steps:
      - actions: [delete Deployment a/pr-old]
      - advance: 4h
      - actions: [delete Deployment a/pr-restored, delete Deployment a/pr-redeployed]
`), 0o600))
		if out := d.run(t, "tend test janitor_test.yaml"); !strings.Contains(out, "1 passed, 0 failed") {
			t.Errorf("%s:\n%s", b.where, out)
		}
		tried++
	}
	if tried != 2 {
		t.Errorf("%d examples read deployment-time, want 2", tried)
	}
}
