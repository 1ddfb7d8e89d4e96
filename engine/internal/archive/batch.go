package archive

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

const (
	// worthListing is how many objects of a type must wait before one list takes the place of a request for each.
	worthListing = 16
	// A list is given up once it has read maxWaste objects for each that is wanted.
	pageSize, maxWaste = 500, 10
)

// collection is what one list can cover.
type collection struct {
	of        *kube.Type
	namespace string
}

// unread has the tasks that no reader has taken. It is safe for concurrent use.
type unread struct {
	// scoped keeps lists to one namespace.
	scoped bool

	mu      sync.Mutex
	batches map[collection]*batch
	// apart have to be fetched one by one.
	apart map[*task]bool
}

// batch is the unread tasks of one collection.
type batch struct {
	collection
	byUID map[string]*task
	// While a reader lists for the batch, expected has the tasks that were waiting when it began.
	// within is their namespace, if they share one.
	expected []*task
	within   string
}

func newUnread(scoped bool) *unread {
	return &unread{scoped: scoped, batches: map[collection]*batch{}, apart: map[*task]bool{}}
}

func (u *unread) add(t *task) {
	u.mu.Lock()
	defer u.mu.Unlock()
	id := collection{of: t.key.Type}
	if u.scoped {
		id.namespace = t.key.Namespace
	}
	if u.batches[id] == nil {
		u.batches[id] = &batch{collection: id, byUID: map[string]*task{}}
	}
	if b := u.batches[id]; t.gathers() || b.byUID[t.uid] != nil {
		u.apart[t] = true
	} else {
		b.byUID[t.uid], t.batch = t, b
	}
}

// claim tells a reader what to do about a task from its queue: fetch it alone, list for its batch, or nothing.
func (u *unread) claim(t *task) (alone bool, many *batch) {
	u.mu.Lock()
	defer u.mu.Unlock()
	b := t.batch
	switch {
	case u.apart[t]:
		delete(u.apart, t)
		return true, nil
	case b == nil || b.expected != nil:
		return false, nil
	case len(b.byUID) < worthListing:
		b.remove(t)
		return true, nil
	}
	b.within = t.key.Namespace
	for _, waiting := range b.byUID {
		b.expected = append(b.expected, waiting)
		if waiting.key.Namespace != b.within {
			b.within = ""
		}
	}
	return false, b
}

func (b *batch) remove(t *task) {
	delete(b.byUID, t.uid)
	t.batch = nil
}

// take returns the task that waits for this version of an object, if there is one.
func (u *unread) take(b *batch, obj kube.Object) *task {
	u.mu.Lock()
	defer u.mu.Unlock()
	t := b.byUID[obj.UID()]
	if t == nil || t.version != obj.ResourceVersion() {
		return nil
	}
	b.remove(t)
	return t
}

func (u *unread) waiting(b *batch) int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(b.byUID)
}

// release ends a list, and returns the tasks that are left. Those that it was made for are not listed for again.
func (u *unread) release(b *batch) (left []*task) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, t := range b.byUID {
		left = append(left, t)
	}
	for _, t := range b.expected {
		if t.batch == b {
			b.remove(t)
			u.apart[t] = true
		}
	}
	b.expected = nil
	return left
}

// fetchMany copies a batch from the pages of one list. What that misses, for whatever cause, is fetched alone.
func (r fetcher) fetchMany(ctx context.Context, b *batch) {
	listed, copied := 0, 0
	for token := ""; ; {
		var err error
		token, err = r.page(ctx, b, token, func(obj kube.Object, raw []byte) {
			listed++
			if t := r.unread.take(b, obj); t != nil {
				copied++
				r.copy(ctx, t, typed(raw, obj, b.of))
			}
		})
		waiting := r.unread.waiting(b)
		if err != nil || token == "" || waiting == 0 || listed > maxWaste*(copied+waiting) {
			break
		}
	}
	for _, t := range r.unread.release(b) {
		r.queue.Add(t)
	}
}

// typed gives an item of a list the apiVersion and kind that those of built-in types lack.
func typed(raw []byte, obj kube.Object, of *kube.Type) json.RawMessage {
	if obj["kind"] != nil {
		return raw
	}
	return fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,%s`, of.APIVersion(), of.Kind, raw[1:])
}

// page hands over each object of one page, with its identity, and returns the token of the next.
func (r fetcher) page(ctx context.Context, b *batch, token string, found func(obj kube.Object, raw []byte)) (next string, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := r.request(b.of, b.within).Param("limit", strconv.Itoa(pageSize))
	if token != "" {
		request.Param("continue", token)
	}
	body, err := request.Stream(ctx)
	if err != nil {
		return "", err
	}
	defer func() { _ = body.Close() }()
	return readPage(body, found)
}

// readPage has one object in memory at a time. raw is valid only during the call of found.
func readPage(body io.Reader, found func(obj kube.Object, raw []byte)) (next string, err error) {
	in := jsontext.NewDecoder(body, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, err = in.ReadToken()
	for err == nil && in.PeekKind() == '"' {
		var name jsontext.Token
		if name, err = in.ReadToken(); err != nil {
			break
		}
		switch name := name.String(); {
		case name == "items" && in.PeekKind() == '[':
			err = readItems(in, found)
		case name == "metadata":
			var metadata kube.Object
			metadata, _, err = readObject(in, everything)
			next = metadata.Text("continue")
		default:
			err = in.SkipValue()
		}
	}
	return next, err
}

func readItems(in *jsontext.Decoder, found func(obj kube.Object, raw []byte)) error {
	if _, err := in.ReadToken(); err != nil {
		return err
	}
	for in.PeekKind() == '{' {
		obj, raw, err := readObject(in, identity)
		if err != nil {
			return err
		}
		found(obj, raw)
	}
	_, err := in.ReadToken()
	return err
}

func readObject(in *jsontext.Decoder, fields *expr.Fields) (kube.Object, []byte, error) {
	raw, err := in.ReadValue()
	if err != nil {
		return nil, nil, err
	}
	obj, err := cluster.Decode(raw, fields)
	return obj, raw, err
}
