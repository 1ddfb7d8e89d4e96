package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

func TestDemoShowsExpiryCleanupAndConditions(t *testing.T) {
	const mine = "not a kubeconfig, so reading it would fail"
	kubeconfig := testenv.TempFile(t, "config", mine)
	t.Setenv("KUBECONFIG", kubeconfig)
	screen, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	testenv.Must(t, err)

	err = run(screen)
	testenv.Must(t, screen.Close())
	shown, _ := os.ReadFile(screen.Name())
	if err != nil {
		t.Fatalf("%v\n%s", err, shown)
	}
	for _, pattern := range []string{
		`(?s)\$ tend plan.*import-buffer.*\$ tend run`,
		`(?s)StorageBound +False.*StorageBound +True`,
		`orders +20\S+ +\[example.com/delete-volumes\]`,
		`action=delete .*ConfigMap demo/import-buffer`,
		`No resources found`,
	} {
		if !regexp.MustCompile(pattern).Match(shown) {
			t.Errorf("nothing matches %s in:\n%s", pattern, shown)
		}
	}
	if text, _ := os.ReadFile(kubeconfig); string(text) != mine {
		t.Errorf("the user's kubeconfig became %q", text)
	}
}
