package source

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/kubetend/tend/rules/yamldoc"
)

const (
	// Files must read the same twice, this far apart: half of a file may be valid rules too.
	settleTime = 200 * time.Millisecond
	// rereadTime covers what notifications miss, such as a folder that is replaced.
	rereadTime = 10 * time.Second
)

type files struct {
	// paths is empty for a pipe, which cannot be read again.
	paths []string
	// notifier is nil if the system has none to spare.
	notifier *fsnotify.Watcher
	touched  atomic.Bool
	readAt   time.Time
	// delivered identifies the text last handed on, and candidate one that has been read once.
	delivered, candidate string
}

// readFiles reads rules from paths, in which "-" is stdin. It calls wake when Poll may have news.
func readFiles(paths []string, stdin io.Reader, logger *slog.Logger, wake func()) (reader, Text) {
	var read Text
	read.Files, read.Err = yamldoc.ReadPaths(paths, stdin)
	f := &files{delivered: read.identity()}
	if read.Err != nil {
		return f, read
	}
	if slices.ContainsFunc(paths, readOnce) {
		logger.Info("rules come from a pipe, and will not be reloaded")
		return f, read
	}
	f.paths = paths
	var err error
	if f.notifier, err = fsnotify.NewWatcher(); err != nil {
		// All pods of a node share a small number of inotify instances.
		logger.Warn("cannot watch the rules, so a reload takes up to "+rereadTime.String(), "error", err)
		return f, read
	}
	go func() {
		for open := true; open; wake() {
			select {
			case _, open = <-f.notifier.Events:
			case _, open = <-f.notifier.Errors:
			}
			f.touched.Store(true)
		}
	}()
	return f, read
}

func readOnce(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

func (f *files) Close() {
	if f.notifier != nil {
		_ = f.notifier.Close() // Nothing is left to do about it.
	}
}

func (f *files) Poll() ([]Text, error) {
	since := time.Since(f.readAt)
	if len(f.paths) == 0 || since < settleTime || !f.touched.Swap(false) && f.candidate == "" && since < rereadTime {
		return nil, nil
	}
	f.watchFolders()
	f.readAt = time.Now()
	var read Text
	read.Files, read.Err = yamldoc.ReadPaths(f.paths, nil)
	switch identity := read.identity(); identity {
	case f.delivered:
		f.candidate = ""
	case f.candidate:
		f.delivered, f.candidate = identity, ""
		return []Text{read}, nil
	default:
		f.candidate = identity
	}
	return nil, nil
}

// watchFolders watches folders, not files: editors and the kubelet replace a file and do not write to it.
func (f *files) watchFolders() {
	if f.notifier == nil {
		return
	}
	for _, path := range f.paths {
		resolved, _ := filepath.EvalSymlinks(path)
		for _, folder := range []string{path, resolved} {
			if info, err := os.Stat(folder); err != nil || !info.IsDir() {
				folder = filepath.Dir(folder)
			}
			_ = f.notifier.Add(folder) // Reading again every so often covers for it.
		}
	}
}
