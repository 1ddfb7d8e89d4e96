package execute

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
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
	api := NewAPI(clients, "tend", false)
	key := kube.Key{Type: kube.Jobs, Namespace: "a", Name: "job"}
	if err := api.followJob(t.Context(), key, "first"); err == nil || len(deletes) > 0 {
		t.Fatalf("another Job's success gives %v, and %d deletes", err, len(deletes))
	}
	if err := api.removeJob(t.Context(), key, "first"); err != nil || <-deletes != "first" {
		t.Errorf("a cancellation gives %v, or names another UID", err)
	}
	if err := api.followJob(t.Context(), key, "second"); err != nil || <-deletes != "second" {
		t.Errorf("a Job that has ended gives %v, or is deleted by another UID", err)
	}
}
