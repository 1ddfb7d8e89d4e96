package state

import (
	"errors"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func opensWhole[T Document](t *testing.T, path string) {
	t.Helper()
	stored, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	document, err := Decode[T](string(stored))
	if got, want := Encode(document), strings.TrimSpace(string(stored)); err != nil || got != want {
		t.Errorf("%s opens as %s (%v), want %s", path, got, err, want)
	}
}

// The fixtures are what released versions stored. Never edit one: add a folder.
func TestVersion1OpensWhole(t *testing.T) {
	opensWhole[State](t, "testdata/v1/state.json")
	opensWhole[Status](t, "testdata/v1/status.json")
	opensWhole[Drain](t, "testdata/v1/drain.json")
	opensWhole[Holds](t, "testdata/v1/holds.json")
	opensWhole[Requests](t, "testdata/v1/requests.json")
	opensWhole[Progress](t, "testdata/v1/annotation.json")
}

func TestVersion2OpensWhole(t *testing.T) {
	opensWhole[Progress](t, "testdata/v2/annotation.json")
}

func TestAnAnnotationIsWrittenInTheNewestVersion(t *testing.T) {
	if got, want := (Progress{Version: 1, Done: []string{"a"}}).Annotation(), `{"version":2,"done":["a"]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNewerIsToldFromCorrupt(t *testing.T) {
	for text, newer := range map[string]bool{
		`{"version":2,"finalizers":"another shape"}`: true, `{"version":1,"finalizers":7}`: false, `{}`: false, `{"vers`: false,
	} {
		if _, err := Decode[State](text); err == nil || errors.Is(err, ErrNewer) != newer {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAnnotationKeyBelongsToOneObject(t *testing.T) {
	const uid = "d9607e19-f88f-11e6-a518-42010a800195"
	key := AnnotationKey("tend", "unused", uid)
	if want := "tend.kubetend.io/unused.f058bf43ea"; key != want {
		t.Errorf("the key is %s, want %s", key, want)
	}
	if rule, ours := AnnotationRule("tend", key, uid); rule != "unused" || !ours {
		t.Errorf("the key is read as %q, %t", rule, ours)
	}
	if _, ours := AnnotationRule("tend", key, "another"); ours {
		t.Error("a copy on another object counts as ours")
	}
	if _, ours := AnnotationRule("other", key, uid); ours {
		t.Error("another instance's key counts as ours")
	}
	if problems := validation.IsQualifiedName(AnnotationKey(strings.Repeat("i", 63), strings.Repeat("r", 50), uid)); len(problems) > 0 {
		t.Errorf("the longest key is invalid: %v", problems)
	}
}

func TestScopeMayNotDropANamespaceWithFinalizers(t *testing.T) {
	held := []Finalizer{{Name: "example.com/a"}}
	for _, c := range []struct {
		stored  State
		scope   []string
		refused bool
	}{
		{State{Finalizers: held}, []string{"a"}, true},
		{State{Finalizers: held, Namespaces: []string{"a", "b"}}, []string{"a"}, true},
		{State{Finalizers: held, Namespaces: []string{"a"}}, []string{"a", "b"}, false},
		{State{Finalizers: held, Namespaces: []string{"a"}}, nil, false},
		{State{Namespaces: []string{"a", "b"}}, []string{"a"}, false},
	} {
		if err := c.stored.CheckScope(c.scope); (err != nil) != c.refused {
			t.Errorf("from %+v to %v: %v", c.stored, c.scope, err)
		}
	}
}

func TestWhatIsHeldOrSetAsideOpensWhole(t *testing.T) {
	opensWhole[Progress](t, "testdata/v2/annotation-aside.json")
	opensWhole[Holds](t, "testdata/v1/holds-edit.json")
	opensWhole[Holds](t, "testdata/v1/holds-rollback.json")
	opensWhole[State](t, "testdata/v1/state-renames.json")
	opensWhole[Status](t, "testdata/v1/status-holds.json")
}
