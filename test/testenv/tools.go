package testenv

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Root returns the folder of tend's go.mod. It panics outside a checkout.
func Root() string { return root() }

var root = sync.OnceValue(func() string {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "test", "tools.sh")); err == nil {
			return dir
		}
	}
	panic("testenv: the working directory is not inside a checkout of tend")
})

var (
	toolsDir         = sync.OnceValues(func() (string, error) { return runToolsScript() })
	streamingEtcdDir = sync.OnceValues(func() (string, error) { return runToolsScript("streaming-etcd") })
)

func runToolsScript(args ...string) (string, error) {
	cmd := exec.Command(filepath.Join(Root(), "test", "tools.sh"), args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("test/tools.sh: %w", err)
	}
	return strings.TrimSpace(string(out)), nil
}

// Tool returns the path of a program that test/tools.sh provides, such as helm.
func Tool(t testing.TB, name string) string {
	t.Helper()
	dir, err := toolsDir()
	Must(t, err)
	return filepath.Join(dir, name)
}

// OnOldestVersions reports whether the programs are the oldest supported Kubernetes and Helm, as under `make test-versions`.
func OnOldestVersions() bool { return os.Getenv("TEND_TEST_VERSIONS") == "oldest" }

// Binary is BuildTend for tests.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := BuildTend()
	Must(t, err)
	return path
}

// BuildTend returns the path of the tend binary: $TEND_BINARY, or else one built
// from this checkout, with the race detector if the caller has it.
func BuildTend() (string, error) { return buildTend() }

var buildTend = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("TEND_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	dir, args := filepath.Join(Root(), "bin", "test"), []string{"build"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		dir, args = dir+"-race", append(args, "-race")
	}
	if err := errors.Join(os.MkdirAll(dir, 0o755), dependOnSources()); err != nil {
		return "", err
	}

	// Packages take turns at one path; go build skips the link when it is current.
	lock, err := os.Create(filepath.Join(dir, "lock"))
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "tend")
	cmd := exec.Command("go", append(args, "-o", path, "./cmd/tend")...)
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building tend: %w\n%s", err, out)
	}
	return path, nil
})

// dependOnSources lists the binary's source folders, because go test reuses a
// result unless something that the test itself opened has changed.
func dependOnSources() error {
	var errs []error
	for _, dir := range []string{"cmd", "engine", "rules"} {
		errs = append(errs, filepath.WalkDir(filepath.Join(Root(), dir), func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
	return errors.Join(errs...)
}
