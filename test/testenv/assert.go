package testenv

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

// Patience bounds every wait. It is long because it only delays a failure.
const Patience = 90 * time.Second

const pollInterval = 100 * time.Millisecond

// Helpers do not use t.Context, which is already cancelled when cleanups run.
var background = context.Background()

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until holds returns true, and ends the test if it never does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(Patience); !holds(); time.Sleep(pollInterval) {
		if time.Now().After(end) {
			t.Fatalf("still not true after %s: %s", Patience, what)
		}
	}
}

// Consistently ends the test unless holds returns true throughout the period.
func Consistently(t testing.TB, period time.Duration, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(period); holds(); time.Sleep(pollInterval) {
		if time.Now().After(end) {
			return
		}
	}
	t.Fatalf("did not stay true: %s", what)
}

var names atomic.Int64

// UniqueName returns prefix with a suffix that this process has not used before.
func UniqueName(prefix string) string { return fmt.Sprintf("%s-%d", prefix, names.Add(1)) }

// JSON encodes a value; the result can be embedded in YAML.
func JSON(t testing.TB, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	Must(t, err)
	return string(text)
}

// TempFile writes a file into a new temporary folder and returns its path.
func TempFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	ReplaceFile(t, path, text)
	return path
}

// ReplaceFile changes a file by a rename, so that no reader sees half of it.
func ReplaceFile(t testing.TB, path, text string) {
	t.Helper()
	Must(t, os.WriteFile(path+".new", []byte(text), 0o600))
	Must(t, os.Rename(path+".new", path))
}
