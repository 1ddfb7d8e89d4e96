package cluster

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/test/testenv"
)

func TestListStartsOverWhenItsSnapshotExpires(t *testing.T) {
	t.Parallel()
	r := newRig(t, cluster.Admin)
	for _, name := range []string{"a", "b", "c"} {
		r.put(name, "1")
	}
	r.proxy.Inject(testenv.On("list", ""), func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if req.URL.Query().Has("continue") {
			testenv.Answer(http.StatusGone)(w, req, next)
		} else {
			next.ServeHTTP(w, req)
		}
	})
	if got, err := r.client.List(t.Context(), r.source()); err != nil || describeAll(got) != "a1 b1 c1" {
		t.Errorf("List = %q, %v", describeAll(got), err)
	}
}

func TestListByNameTellsAMissingObjectFromAMissingType(t *testing.T) {
	t.Parallel()
	r := newRig(t, cluster.Admin)
	name := r.namespace
	r.put(name, "1")
	source := r.source()
	for asked, want := range map[string]string{name: name + "1", "absent": "", "../" + name: "", name + "?x": "", "..": ""} {
		source.Name = asked
		if got, err := r.client.List(t.Context(), source); err != nil || describeAll(got) != want {
			t.Errorf("List(%q) = %q, %v; want %q", asked, describeAll(got), err, want)
		}
	}
	if got, err := r.client.List(t.Context(), Source{Type: configMaps, Name: name}); err != nil || describeAll(got) != name {
		t.Errorf("in all namespaces: %q, %v", describeAll(got), err)
	}
	for _, group := range []string{"absent.test", "apps", ""} {
		for _, name := range []string{"a", ""} {
			_, err := r.client.List(t.Context(), Source{Type: widgets(group), Namespaces: source.Namespaces, Name: name})
			if !apierrors.IsNotFound(err) {
				t.Errorf("%q of a missing type in group %q: %v", name, group, err)
			}
		}
	}
}

func TestAnOddAnswerIsNeverAnEmptyList(t *testing.T) {
	t.Parallel()
	r := newRig(t, cluster.Admin)
	for _, body := range []string{``, `{}`, `<html>`, `{"kind":"Status"}`, `{"items":[`, `{"items":[{}]}`, `{"items":{}}`} {
		mend := r.proxy.Inject(testenv.On("list", ""), reply(body))
		if got, err := r.client.List(t.Context(), r.source()); err == nil {
			t.Errorf("%q is read as %v", body, got)
		}
		mend()
	}
	r.client.Timeout = 100 * time.Millisecond
	r.proxy.Inject(testenv.On("list", ""), testenv.Delay(time.Hour))
	if _, err := r.client.List(t.Context(), r.source()); !errors.Is(err, errSilent) {
		t.Errorf("with no answer: %v", err)
	}
}

func TestCheckFieldSelector(t *testing.T) {
	t.Parallel()
	r := newRig(t, cluster.Admin)
	for _, namespace := range []string{"", r.namespace} {
		check(t, r.client.CheckFieldSelector(t.Context(), configMaps, strings.Fields(namespace), "metadata.name=a"))
		for _, typ := range []*kube.Type{configMaps, namespaces} {
			err := r.client.CheckFieldSelector(t.Context(), typ, strings.Fields(namespace), "data.kept=1")
			if !apierrors.IsBadRequest(err) || !strings.Contains(err.Error(), "data.kept") {
				t.Errorf("%s in %q: %v", typ, namespace, err)
			}
		}
	}
}
