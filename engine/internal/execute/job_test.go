package execute

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

func TestAJobThatHasTakenTheNameIsLeftAlone(t *testing.T) {
	deletes := make(chan string, 3)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions("none")}
			_ = json.NewDecoder(r.Body).Decode(&options) // Otherwise it stays "none".
			deletes <- string(*options.Preconditions.UID)
			w.WriteHeader(http.StatusConflict)
			return
		}
		_, _ = fmt.Fprint(w, `{"metadata": {"uid": "second"}, "status": {"conditions": [{"type": "Complete", "status": "True"}]}}`)
	}))
	defer server.Close()
	clients, err := cluster.NewClients(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	api := NewAPI(clients, "tend", "tend", false)
	key := kube.Key{Type: kube.Jobs, Namespace: "a", Name: "job"}
	if err := api.followJob(t.Context(), &jobPods{job: key, uid: "first"}); err == nil || len(deletes) > 0 {
		t.Fatalf("another Job's success gives %v, and %d deletes", err, len(deletes))
	}
	if err := api.removeJob(t.Context(), key, "first"); err != nil || <-deletes != "first" {
		t.Errorf("a cancellation gives %v, or names another UID", err)
	}
	if err := api.followJob(t.Context(), &jobPods{job: key, uid: "second"}); err != nil || <-deletes != "second" {
		t.Errorf("a Job that has ended gives %v, or is deleted by another UID", err)
	}
}

func TestANamesakesJobIsNotTakenForOurs(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusConflict)
			_, _ = fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "AlreadyExists", "code": 409}`)
			return
		}
		_, _ = fmt.Fprintf(w, `{"metadata": {"uid": "first", "annotations": {%q: "there"}}}`, state.JobOwner)
	}))
	defer server.Close()
	clients, err := cluster.NewClients(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	for in, want := range map[string]error{"there": nil, "here": errNamesake} {
		job := kube.Nest(in, "metadata", "annotations", state.JobOwner)
		if _, err := NewAPI(clients, "tend", "tend", false).createJob(t.Context(), kube.Key{Type: kube.Jobs, Namespace: "a", Name: "job"}, job); !errors.Is(err, want) {
			t.Errorf("the instance in %s gets %v, want %v", in, err, want)
		}
	}
}
