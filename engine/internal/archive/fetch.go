package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// maxPending bounds the memory of what has been read and not yet stored.
const maxPending = 4 << 20

var (
	errOutdated = errors.New("the object has changed")
	identity    = &expr.Fields{Children: map[string]*expr.Fields{
		"kind": everything, "metadata": {Children: map[string]*expr.Fields{"uid": everything, "resourceVersion": everything}},
	}}
)

// fetcher is one of the archive's readers.
type fetcher struct {
	*Archive
	queue *workqueue.Typed[*task]
}

func (r fetcher) run(ctx context.Context) {
	for {
		t, shutDown := r.queue.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		r.queue.Done(t)
		alone, many := r.unread.claim(t)
		switch {
		case alone:
			r.fetch(ctx, t)
		case many != nil:
			r.fetchMany(ctx, many)
		}
	}
}

func (r fetcher) fetch(ctx context.Context, t *task) {
	obj, err := r.get(ctx, t)
	if err != nil {
		r.handOver(ctx, t, capture{}, err)
		return
	}
	r.copy(ctx, t, obj)
}

func (r fetcher) copy(ctx context.Context, t *task, obj json.RawMessage) {
	// An archive that cannot be listed cannot be written either, so more requests would be wasted.
	if err := r.store.failure(); err != nil && !t.options.Default {
		r.end(failed, change.General(fmt.Errorf("not deleted, since no copy can be stored: %w", err)), t)
		return
	}
	var read capture
	var err error
	if t.gathers() {
		read, err = r.gather(ctx, t, obj)
	} else {
		read, err = r.captureAlone(t, obj)
	}
	r.handOver(ctx, t, read, err)
}

// handOver gives what has been read to the writer, or ends the task.
func (r fetcher) handOver(ctx context.Context, t *task, read capture, err error) {
	switch {
	case errors.Is(err, errOutdated):
		r.end(outdated, nil, t)
	case errors.Is(err, errNothingAtStake):
		t.capture = read
		r.end(needless, nil, t)
	case err != nil:
		r.end(failed, fmt.Errorf("not deleted, since no copy can be made: %w", err), t)
	default:
		if len(t.secrets) > 0 && read.digest == t.digest {
			read.data, read.keepFor = nil, t.keepFor
		}
		t.capture = read
		r.mu.Lock()
		defer r.mu.Unlock()
		for r.pendingBytes > maxPending && ctx.Err() == nil {
			r.drained.Wait()
		}
		r.addPending(t)
	}
}

func (r fetcher) request(of *kube.Type, namespace string) *rest.Request {
	prefix := "/apis"
	if of.Group == "" {
		prefix = "/api"
	}
	return r.Clients.JSON.Get().AbsPath(prefix, of.APIVersion()).NamespaceIfScoped(namespace, namespace != "").Resource(of.Resource)
}

// get returns the whole of the very version that is to be deleted. The caches have only some of its fields.
// Naming the version lets the API server answer from its own cache.
func (r fetcher) get(ctx context.Context, t *task) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result := r.request(t.key.Type, t.key.Namespace).Name(t.key.Name).Param("resourceVersion", t.version).Do(ctx)
	if err := result.Error(); apierrors.IsNotFound(err) {
		return nil, errOutdated
	} else if err != nil {
		return nil, err
	}
	text, _ := result.Raw() // Its error has been seen to.
	obj, err := cluster.Decode(text, identity)
	if err == nil && (obj.UID() != t.uid || obj.ResourceVersion() != t.version) {
		err = errOutdated
	}
	return text, err
}
