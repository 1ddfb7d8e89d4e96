package main

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kubetend/tend/test/testenv"
)

// releasedCommit is the release that some rows take as their baseline.
const releasedCommit = "9612af2"

// againstReleased alternates a run between the two binaries. Meanwhile startTend starts the one whose turn it is.
func (b *bench) againstReleased(run func(isReleased bool)) {
	if b.released == "" {
		b.released = b.buildReleased()
	}
	current := b.tend
	defer func() { b.tend = current }()
	with := func(binary string, isReleased bool) func() {
		return func() {
			b.tend = binary
			run(isReleased)
		}
	}
	b.alternate(with(b.released, true), with(current, false))
}

// buildReleased builds that commit from the checkout's history, unless an earlier run has.
func (b *bench) buildReleased() string {
	binary, sources := filepath.Join(testenv.Root(), "bin", "tend-"+releasedCommit), filepath.Join(b.dir, "sources.tar")
	if _, err := os.Stat(binary); err == nil {
		return binary
	}
	for _, args := range [][]string{
		{"git", "-C", testenv.Root(), "archive", "-o", sources, releasedCommit},
		{"tar", "-xf", sources},
		{"go", "build", "-o", binary, "./cmd/tend"},
	} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = b.dir
		if output, err := cmd.CombinedOutput(); err != nil {
			failf("%s: %v\n%s", cmd, err, output)
		}
	}
	return binary
}
