package controller

import (
	"testing"
	"time"

	"github.com/kubetend/tend/internal/testenv"
)

func TestFilesAreRereadWithoutNotificationsAndMustSettle(t *testing.T) {
	path := testenv.TempFile(t, "rules.yaml", "half")
	s := &ruleSource{Controller: &Controller{Options: Options{Paths: []string{path}}}, rereads: true}
	pollAfter := func(wait time.Duration) string {
		s.readAt = time.Now().Add(-wait)
		sources, changed, err := s.poll()
		if testenv.Must(t, err); !changed {
			return ""
		}
		return string(sources[0].Data)
	}
	first := pollAfter(rereadTime)
	testenv.ReplaceFile(t, path, "whole")
	got := [...]string{first, pollAfter(settleTime), pollAfter(settleTime), pollAfter(rereadTime)}
	if want := [...]string{"", "", "whole", ""}; got != want {
		t.Errorf("handed on %q, want %q", got, want)
	}
}
