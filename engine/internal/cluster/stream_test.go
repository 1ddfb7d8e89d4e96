package cluster

import (
	"io"
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/test/testenv"
)

// slowStore takes longer over a list than the server may stay silent.
type slowStore struct{}

func (slowStore) Cached(string, string) kube.Object   { return nil }
func (slowStore) Listed()                             { time.Sleep(listSlack + time.Second) }
func (slowStore) Watching()                           {}
func (slowStore) Changed(_, _ string, deliver func()) { deliver() }

func TestAWatchOutlastsTheStoringOfItsStreamedList(t *testing.T) {
	t.Parallel()
	r := newRig(t, cluster.Admin)
	const listEnds = `{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"1","annotations":{"k8s.io/initial-events-end":"true"}}}}`
	r.proxy.Inject(testenv.On("watch", ""), func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_, _ = io.WriteString(w, listEnds)
		_ = http.NewResponseController(w).Flush()
		time.Sleep(listSlack + 2*time.Second)
		_, _ = io.WriteString(w, `{"type":"ADDED","object":{"metadata":{"name":"later"}}}`)
	})
	ctx, client := r.client.Scopes(r.source())[0].Dynamic(t.Context(), slowStore{})
	stream, err := client.Resource(configMaps.GroupVersionResource).Watch(ctx, metav1.ListOptions{SendInitialEvents: new(true)})
	check(t, err)
	for _, want := range []watch.EventType{watch.Bookmark, watch.Added} {
		if event := <-stream.ResultChan(); event.Type != want {
			t.Fatalf("got the event %q, want %s", event.Type, want)
		}
	}
}
