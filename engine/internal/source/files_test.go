package source

import (
	"strings"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

func TestFilesMustReadTheSameTwice(t *testing.T) {
	path := testenv.TempFile(t, "rules.yaml", "half")
	s := &files{paths: []string{path}}
	read := func() string {
		woke := s.read()
		changed, err := s.Poll()
		testenv.Must(t, err)
		if woke != (len(changed) > 0) {
			t.Errorf("woke the loop: %t, with %d texts", woke, len(changed))
		}
		if len(changed) == 0 {
			return ""
		}
		return string(changed[0].Files[0].Data)
	}
	first := read()
	testenv.ReplaceFile(t, path, "whole")
	got := [...]string{first, read(), read(), read()}
	if want := [...]string{"", "", "whole", ""}; got != want {
		t.Errorf("handed on %q, want %q", got, want)
	}
}

func TestAPipeIsKeptForAStartThatIsTriedAgain(t *testing.T) {
	origin := Origin{Paths: []string{"-"}, Stdin: strings.NewReader("rules: []")}.KeepingPipes()
	for range 2 {
		if read := origin.readPaths(); read.Err != nil || string(read.Files[0].Data) != "rules: []" {
			t.Fatalf("got %+v", read)
		}
	}
}
