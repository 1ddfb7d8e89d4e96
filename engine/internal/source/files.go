package source

import (
	"cmp"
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
	paths []string
	// notifier is nil if the system has none to spare.
	notifier *fsnotify.Watcher
	closed   chan struct{}
	// delivered identifies the text last handed on, and candidate one that has been read once. Both belong to follow.
	delivered, candidate string
	// news is the text that Poll has yet to take.
	news atomic.Pointer[Text]
}

// readFiles reads rules from an origin's paths. It calls wake when Poll may have news.
func readFiles(from Origin, logger *slog.Logger, wake func()) (reader, Text) {
	paths, read := from.Paths, from.readPaths()
	f := &files{paths: paths, closed: make(chan struct{}), delivered: read.identity()}
	if read.Err != nil {
		return f, read
	}
	if slices.ContainsFunc(paths, readOnce) {
		logger.Info("rules come from a pipe, and will not be reloaded")
		return f, read
	}
	var err error
	if f.notifier, err = fsnotify.NewWatcher(); err != nil {
		// All pods of a node share a small number of inotify instances.
		logger.Warn("cannot watch the rules, so a reload takes up to "+rereadTime.String(), "error", err)
	}
	go f.follow(wake)
	return f, read
}

// follow reads the files again after each notification, and calls wake only if they have changed: a log in the same folder notifies all the time.
func (f *files) follow(wake func()) {
	notifications := cmp.Or(f.notifier, &fsnotify.Watcher{})
	for {
		f.watchFolders()
		if f.read() {
			wake()
		}
		time.Sleep(settleTime)
		reread := rereadTime
		if f.candidate != "" {
			reread = 0
		}
		select {
		case <-f.closed:
			return
		case <-notifications.Events:
		case <-notifications.Errors:
		case <-time.After(reread):
		}
		skip(notifications.Events)
	}
}

// skip drops the notifications that have piled up.
func skip(events <-chan fsnotify.Event) {
	for end, open := time.After(5*time.Millisecond), true; open; {
		select {
		case _, open = <-events:
		case <-end:
			return
		}
	}
}

func readOnce(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

func (f *files) Close() {
	close(f.closed)
	if f.notifier != nil {
		_ = f.notifier.Close() // Nothing is left to do about it.
	}
}

func (f *files) Poll() ([]Text, error) {
	if news := f.news.Swap(nil); news != nil {
		return []Text{*news}, nil
	}
	return nil, nil
}

// read reports whether the files have settled on a new text.
func (f *files) read() bool {
	var read Text
	read.Files, read.Err = yamldoc.ReadPaths(f.paths, nil)
	switch identity := read.identity(); identity {
	case f.delivered:
		f.candidate = ""
	case f.candidate:
		f.delivered, f.candidate = identity, ""
		f.news.Store(&read)
		return true
	default:
		f.candidate = identity
	}
	return false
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
