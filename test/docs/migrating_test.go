package docs

import (
	"slices"
	"strings"
	"testing"
)

func TestDeploymentTimeCountsFromCreationAtTheEarliest(t *testing.T) {
	t.Parallel()
	blocks := readPage(t, "docs/migrating.md").blocks()
	example := slices.IndexFunc(blocks, func(b block) bool { return strings.Contains(b.text, "'deployment-time'") })
	if example < 0 {
		t.Fatal("no example reads deployment-time")
	}
	d := newDesk(t)
	d.save(t, "janitor.yaml", blocks[example].text)
	// The first rule is for the names pr-*, and the second for janitor/ttl.
	d.save(t, "janitor_test.yaml", `
tests:
  - name: the later of the two times counts
    objects:
      Deployment a/pr-restored: {age: 1m, annotations: {deployment-time: $now-30d}}
      Deployment a/pr-redeployed: {age: 30d, annotations: {deployment-time: $now-1m}}
      Deployment a/pr-old: {age: 30d}
      Deployment a/pr-kept: {age: 30d, annotations: {janitor/ttl: forever}}
      Deployment a/restored: {age: 1m, annotations: {deployment-time: $now-30d, janitor/ttl: 4h}}
      Deployment a/redeployed: {age: 30d, annotations: {deployment-time: $now-1m, janitor/ttl: 4h}}
      Deployment a/old: {age: 30d, annotations: {janitor/ttl: 4h}}
    steps:
      - actions: [delete Deployment a/pr-old, delete Deployment a/old]
      - advance: 3h58m
      - actions: []
      - advance: 1m
      - actions: [delete Deployment a/pr-restored, delete Deployment a/pr-redeployed, delete Deployment a/restored, delete Deployment a/redeployed]
`)
	if out := d.run(t, "tend test janitor_test.yaml"); !strings.Contains(out, "1 passed, 0 failed") {
		t.Errorf("%s:\n%s", blocks[example].where, out)
	}
}
