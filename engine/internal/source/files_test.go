package source

import (
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

func TestFilesAreRereadWithoutNotificationsAndMustSettle(t *testing.T) {
	path := testenv.TempFile(t, "rules.yaml", "half")
	s := &files{paths: []string{path}}
	pollAfter := func(wait time.Duration) string {
		s.readAt = time.Now().Add(-wait)
		changed, err := s.Poll()
		if testenv.Must(t, err); len(changed) == 0 {
			return ""
		}
		return string(changed[0].Files[0].Data)
	}
	first := pollAfter(rereadTime)
	testenv.ReplaceFile(t, path, "whole")
	got := [...]string{first, pollAfter(settleTime), pollAfter(settleTime), pollAfter(rereadTime)}
	if want := [...]string{"", "", "whole", ""}; got != want {
		t.Errorf("handed on %q, want %q", got, want)
	}
}
