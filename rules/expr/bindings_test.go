package expr

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestItemIsAnyElementOfAList(t *testing.T) {
	scope := scopeWith(t)
	scope.Each = mustCompile(t, `['a', 2, null, {'k': [true]}]`, scope, Items)
	ev := sampleEval(t)
	items, err := ev.Items(scope.Each)
	if err != nil || len(items) != 4 {
		t.Fatalf("got %v, %v", items, err)
	}
	for i, source := range []string{`item == 'a'`, `item + 1 == 3`, `item == null`, `item.k[0]`} {
		if holds, err := ev.WithItem(items[i]).Bool(mustCompile(t, source, scope, Bool), nil); !holds || err != nil {
			t.Errorf("%s: got %t, %v", source, holds, err)
		}
	}
}

func TestAMissingListIsNotAnEmptyOne(t *testing.T) {
	for _, source := range []string{`object.spec.unset`, `object.spec.?absent`, `object.spec.absent`, `object.metadata.labels`} {
		if items, err := sampleEval(t).Items(mustCompile(t, source, Scope{}, Items)); err == nil {
			t.Errorf("%s gave %v", source, items)
		}
	}
	if _, err := Compile(`'a'`, Scope{}, Items, ""); err == nil {
		t.Error("a string passes for a list")
	}
}

func TestItemReadsTheFieldsOfItsList(t *testing.T) {
	scope := scopeWith(t)
	scope.Each = mustCompile(t, `object.spec.containers.filter(c, c.name != '') + related.pods`, scope, Items)
	reads := scope.Each.Reads()
	reads.Merge(mustCompile(t, `item.image`, scope, Any).Reads())
	want := decode(t, `{"spec": {"containers": [{"name": "a", "image": "x:1"}, {"name": "b", "image": "y:2"}]}}`)
	if got := reads.Object.Trim(decode(t, sample)); !reflect.DeepEqual(got, want) {
		t.Errorf("kept %v", got)
	}
	if pods := reads.Related["pods"]; pods.All || pods.Child("image") == nil {
		t.Errorf("of the look-up, kept %+v", pods)
	}
}

func TestBindingsAddUpAndShareTheNextChange(t *testing.T) {
	scope := Scope{Response: true, Saved: true, DeletesAt: true}
	e := mustCompile(t, `response.status == 200 && saved.id == 'x' && !has(saved.other) && now < deletesAt`, scope, Bool)
	ev, later := sampleEval(t), noon.Add(time.Hour)
	ev.in.Saved = func() (map[string]any, error) { return map[string]any{"id": "x"}, nil }
	bound := ev.WithResponse(map[string]any{"status": int64(200)}, false).WithDeletesAt(later)
	if holds, err := bound.Bool(e, nil); !holds || err != nil || !ev.NextChange().Equal(later) {
		t.Errorf("got %t, %v, next change at %s", holds, err, ev.NextChange())
	}
	if !e.Reads().Saved || mustCompile(t, `response.status`, scope, Any).Reads().Saved {
		t.Error("Reads.Saved is wrong")
	}
}

func TestSavedFailsOnAMissingKeyAndOnItsCallback(t *testing.T) {
	if value, err := sampleEval(t).JSON(mustCompile(t, `saved.id`, Scope{Saved: true}, Any)); err == nil {
		t.Errorf("a missing key gave %v", value)
	}
	cause := errors.New("unreadable")
	ev := NewEval(Inputs{Saved: func() (map[string]any, error) { return nil, cause }})
	if _, err := ev.Bool(mustCompile(t, `saved.id == 1 || now == now`, Scope{Saved: true}, Bool), nil); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestNamesOutOfScopeSayWhereTheyExist(t *testing.T) {
	for name, want := range map[string]string{"item": "forEach", "response": "expect", "saved": "http.save", "deletesAt": "notice"} {
		if _, err := Compile(name, Scope{}, Any, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
		mustCompile(t, "[1].all("+name+", "+name+" == 1)", Scope{}, Bool)
	}
}
