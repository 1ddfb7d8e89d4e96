package archive

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/rules/expr"
)

// maxPending bounds the memory of what has been read and not yet stored.
const maxPending = 4 << 20

var (
	errOutdated = errors.New("the object has changed")
	everything  = &expr.Fields{All: true}
	identity    = &expr.Fields{Children: map[string]*expr.Fields{"metadata": {Children: map[string]*expr.Fields{"uid": everything, "resourceVersion": everything}}}}
)

// rawLine is a line whose object stays as the API server wrote it.
type rawLine struct {
	line
	Object json.RawMessage `json:"object"`
}

// capture is what a reader has made of an object.
type capture struct {
	// data is a line or, for a Namespace, a whole gzip member. It is nil if the stored copy only needs checking.
	data           []byte
	madeAt, readAt time.Time
	// digest is of the versions of a Namespace's contents.
	digest  string
	leftOut []string
}

func (a *Archive) runReader(ctx context.Context, queue *workqueue.Typed[*task]) {
	for {
		t, shutDown := queue.Get()
		if shutDown || ctx.Err() != nil {
			return
		}
		queue.Done(t)
		// An archive that cannot be listed cannot be written either, so reading would be wasted.
		if err := a.store.failure(); err != nil {
			a.end(failed, change.General(fmt.Errorf("not deleted, since no copy can be stored: %w", err)), t)
			continue
		}
		switch read, err := a.read(ctx, t); {
		case errors.Is(err, errOutdated):
			a.end(outdated, nil, t)
		case err != nil:
			a.end(failed, fmt.Errorf("not deleted, since no copy can be made: %w", err), t)
		default:
			if len(t.secrets) > 0 && read.digest == t.digest {
				read.data = nil
			}
			t.capture = read
			a.mu.Lock()
			for a.pendingBytes > maxPending && ctx.Err() == nil {
				a.drained.Wait()
			}
			a.addPending(t)
			a.mu.Unlock()
		}
	}
}

func (a *Archive) read(ctx context.Context, t *task) (capture, error) {
	obj, err := a.get(ctx, t)
	if err != nil {
		return capture{}, err
	}
	read := capture{madeAt: a.Now().UTC()}
	first := rawLine{line{At: read.madeAt, KeptUntil: read.madeAt.Add(t.options.KeepFor), Rule: t.rule}, obj}
	if t.key.Type.IsNamespace() {
		err = a.readContents(ctx, t, first, &read)
	} else {
		read.data, err = json.Marshal(first)
		read.data = append(read.data, '\n')
	}
	read.readAt = time.Now()
	return read, err
}

// get returns the whole of the very version that is to be deleted. The caches have only some of its fields.
// Naming the version lets the API server answer from its own cache.
func (a *Archive) get(ctx context.Context, t *task) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	of, prefix := t.key.Type, "/apis"
	if of.Group == "" {
		prefix = "/api"
	}
	result := a.Clients.JSON.Get().AbsPath(prefix, of.APIVersion()).NamespaceIfScoped(t.key.Namespace, of.Namespaced).
		Resource(of.Resource).Name(t.key.Name).Param("resourceVersion", t.version).Do(ctx)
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

// readContents compresses as it goes, so that only one type's objects are in memory at a time.
func (a *Archive) readContents(ctx context.Context, t *task, first rawLine, read *capture) error {
	catalog, err := a.Clients.Reader.Discover(ctx)
	if err != nil {
		return err
	}
	if catalog.Partial() {
		return fmt.Errorf("the Namespace may hold objects of %s, which does not answer", strings.Join(catalog.Unanswered(), ", "))
	}
	var member bytes.Buffer
	compressor, digest := gzip.NewWriter(&member), sha256.New()
	lines := json.NewEncoder(compressor)
	if err := lines.Encode(first); err != nil {
		return err
	}
	for _, of := range catalog.Wildcard() {
		// Past the budget, the writer refuses what there is so far.
		if !of.Namespaced || int64(member.Len()) > a.Budget {
			continue
		}
		source := cluster.Source{Type: of, Namespaces: []string{t.key.Name}, Fields: everything}
		leftOut := of.Group == "" && of.Resource == "secrets" && !t.options.Secrets
		if leftOut {
			source.Fields = &expr.Fields{}
		}
		objects, err := a.Clients.Reader.List(ctx, source)
		if err != nil {
			return err
		}
		for _, obj := range objects {
			next := line{Content: obj}
			if leftOut {
				next, read.leftOut = line{LeftOut: obj.Name()}, append(read.leftOut, obj.Name())
			}
			digest.Write([]byte(obj.UID() + "@" + obj.ResourceVersion() + "\n"))
			if err := lines.Encode(next); err != nil {
				return err
			}
		}
	}
	err = compressor.Close()
	read.data, read.digest = member.Bytes(), string(digest.Sum(nil))
	return err
}
