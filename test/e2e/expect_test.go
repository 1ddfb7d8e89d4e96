package e2e

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/testenv"
)

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	testenv.Eventually(w, what, holds)
}

func (w *world) consistently(what string, holds func() bool) {
	w.Helper()
	testenv.Consistently(w, quiet, what, holds)
}

// equal compares values as JSON, so that the type of a number does not matter.
func (w *world) equal(what string, got, want any) {
	w.Helper()
	if got, want := testenv.JSON(w, got), testenv.JSON(w, want); got != want {
		w.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func (w *world) gone(refs ...testenv.Ref) {
	w.Helper()
	cluster.WaitGone(w, refs...)
}

// spared fails if any of the objects is deleted, now or in the quiet period.
func (w *world) spared(refs ...testenv.Ref) {
	w.Helper()
	w.consistently("the objects are spared", func() bool {
		return !slices.ContainsFunc(refs, func(ref testenv.Ref) bool { return w.get(ref).GetDeletionTimestamp() != nil })
	})
}

// held fails if the object loses the finalizer, now or in the quiet period.
func (w *world) held(ref testenv.Ref, finalizer string) {
	w.Helper()
	w.consistently(ref.String()+" keeps "+finalizer, func() bool { return slices.Contains(w.get(ref).GetFinalizers(), finalizer) })
}

// finalizers waits until the object has exactly these.
func (w *world) finalizers(ref testenv.Ref, want ...string) {
	w.Helper()
	cluster.WaitFor(w, ref, "has finalizers "+testenv.JSON(w, want), func(obj *object) bool { return slices.Equal(obj.GetFinalizers(), want) })
}

// field waits until the dotted path has the value; nil means absent.
func (w *world) field(ref testenv.Ref, path string, want any) {
	w.Helper()
	text := testenv.JSON(w, want)
	cluster.WaitFor(w, ref, "has "+path+" = "+text, func(obj *object) bool {
		return testenv.JSON(w, testenv.Field(obj, strings.Split(path, ".")...)) == text
	})
}

// condition waits until the object's condition has the status, and returns it.
func (w *world) condition(ref testenv.Ref, conditionType, status string) map[string]any {
	w.Helper()
	return testenv.Condition(cluster.WaitFor(w, ref, "has "+conditionType+"="+status, func(obj *object) bool {
		return testenv.Condition(obj, conditionType)["status"] == status
	}), conditionType)
}

// problem waits for a warning or an error that contains all of the texts.
func (w *world) problem(tend *testenv.Controller, texts ...string) {
	w.Helper()
	w.eventually("tend reports "+testenv.JSON(w, texts), func() bool { return len(tend.Problems(texts...)) > 0 })
}

func (w *world) noProblems(tend *testenv.Controller) {
	w.Helper()
	for _, line := range tend.Problems() {
		w.Errorf("tend reported: %s", line.Raw)
	}
}

func (w *world) metric(tend *testenv.Controller, want float64, name string, labels ...string) {
	w.Helper()
	w.eventually(name+testenv.JSON(w, labels)+" is "+testenv.JSON(w, want), func() bool { return tend.Metric(w, name, labels...) == want })
}

// writes returns tend's requests to change the objects, refused ones included.
func (w *world) writes(refs ...testenv.Ref) []testenv.AuditEvent {
	w.Helper()
	return slices.DeleteFunc(cluster.Writes(w, w.user), func(e testenv.AuditEvent) bool {
		return !slices.ContainsFunc(refs, func(ref testenv.Ref) bool {
			return e.ObjectRef.Name == ref.Name && strings.HasPrefix(e.ObjectRef.Resource, strings.TrimSuffix(strings.ToLower(ref.Kind), "y"))
		})
	})
}

func (w *world) none(requests []testenv.AuditEvent) {
	w.Helper()
	for _, request := range requests {
		w.Errorf("tend sent %s", request)
	}
}

// settlesAt waits for the nth write to the objects, and fails if one more follows.
func (w *world) settlesAt(n int, refs ...testenv.Ref) {
	w.Helper()
	w.eventually("the audit log shows the writes", func() bool { return len(w.writes(refs...)) >= n })
	w.consistently("no further write", func() bool {
		writes := w.writes(refs...)
		if len(writes) > n {
			w.Logf("want %d writes, got %s", n, writes)
		}
		return len(writes) == n
	})
}

// settlesAfterRepairOf fails if a write to any of the objects follows the one repair of last. That can be seen before it is logged.
func (w *world) settlesAfterRepairOf(last testenv.Ref, others ...testenv.Ref) {
	w.Helper()
	w.eventually("the audit log shows the creation and the repair", func() bool {
		return len(slices.DeleteFunc(w.writes(last), func(e testenv.AuditEvent) bool { return e.ResponseStatus.Code >= http.StatusMultipleChoices })) >= 2
	})
	all := slices.Concat(others, []testenv.Ref{last})
	w.settlesAt(len(w.writes(all...)), all...)
}

// answered waits for a write to the object that got this HTTP status, and returns the first.
func (w *world) answered(ref testenv.Ref, verb string, code int) (found testenv.AuditEvent) {
	w.Helper()
	w.eventually(verb+" of "+ref.String()+" is answered "+testenv.JSON(w, code), func() bool {
		return slices.ContainsFunc(w.writes(ref), func(e testenv.AuditEvent) bool {
			found = e
			return e.Verb == verb && e.ResponseStatus.Code == code
		})
	})
	return found
}

func (w *world) deleteOptions(request testenv.AuditEvent) (options metav1.DeleteOptions) {
	w.Helper()
	testenv.Must(w, json.Unmarshal(request.RequestObject, &options))
	return options
}

// events returns the Events of one type about an object.
func (w *world) events(ref testenv.Ref, eventType string) []corev1.Event {
	w.Helper()
	list, err := cluster.Client.CoreV1().Events(w.ns).List(w.Context(), metav1.ListOptions{
		FieldSelector: "involvedObject.name=" + ref.Name + ",type=" + eventType,
	})
	testenv.Must(w, err)
	return list.Items
}

func (w *world) warned(ref testenv.Ref) {
	w.Helper()
	w.eventually(ref.String()+" has a Warning Event", func() bool { return len(w.events(ref, "Warning")) > 0 })
}
