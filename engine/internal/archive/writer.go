package archive

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/state"
)

// Topics of warnings.
const (
	topicFull     = "the archive is full"
	topicUnusable = "cannot use the archive"
	topicDamaged  = "part of the archive is unreadable"
)

const (
	// gather is the pause after a write, in which the next batch collects. The first copy waits for nothing.
	gather = 200 * time.Millisecond
	// maxMember is the most text that is compressed together.
	maxMember = 1 << 20
	// Tasks that nobody asks for are dropped after these times.
	unwantedRoom, unwanted = 2*askAgain + 30*time.Second, time.Hour
)

// writer is the one goroutine that uses the store.
type writer struct {
	*Archive
	compressor *gzip.Writer
}

func (a *Archive) runWriter(ctx context.Context) {
	w := writer{a, gzip.NewWriter(nil)}
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		ticks := tick.C
		if !w.used() {
			ticks = nil
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			w.maintain(ctx)
		case <-a.ready:
			w.commit(ctx, a.takePending())
			select {
			case <-ctx.Done():
			case <-time.After(gather):
			}
		}
	}
}

func (w writer) used() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.inUse
}

// addPending needs mu.
func (a *Archive) addPending(t *task) {
	a.inUse = true
	a.pending, a.pendingBytes = append(a.pending, t), a.pendingBytes+len(t.data)
	a.wakeWriter()
}

func (a *Archive) wakeWriter() {
	select {
	case a.ready <- struct{}{}:
	default:
	}
}

func (a *Archive) takePending() []*task {
	a.mu.Lock()
	defer a.mu.Unlock()
	tasks := a.pending
	a.pending, a.pendingBytes = nil, 0
	a.drained.Broadcast()
	return tasks
}

// commit stores what has been read, and looks again at the copies that were stored a while ago.
func (w writer) commit(ctx context.Context, tasks []*task) {
	var checks []*task
	var groups [][]*task
	// Copies that are kept equally long share a member.
	open, size := map[term]int{}, map[term]int{}
	for _, t := range tasks {
		kept := term{t.keepFor, len(t.volumes) > 0}
		switch {
		case t.data == nil:
			checks = append(checks, t)
		case t.key.Type.IsNamespace():
			groups = append(groups, []*task{t})
		case size[kept] == 0 || size[kept]+len(t.data) > maxMember:
			open[kept], size[kept] = len(groups), len(t.data)
			groups = append(groups, []*task{t})
		default:
			groups[open[kept]], size[kept] = append(groups[open[kept]], t), size[kept]+len(t.data)
		}
	}
	if len(checks) > 0 || w.store.stale {
		if err := w.recount(ctx); err != nil {
			w.fail(err, tasks)
			return
		}
	}
	w.end(stored, nil, checks...)
	for _, group := range groups {
		w.write(ctx, group)
	}
}

func (w writer) fail(err error, tasks []*task) {
	w.end(failed, change.General(fmt.Errorf("not deleted, since no copy can be stored: %w", err)), tasks...)
}

// write stores copies as one member, or as many of them as there is room for.
func (w writer) write(ctx context.Context, tasks []*task) {
	member := w.pack(tasks)
	if w.store.used.Load()+int64(len(member)) > w.Budget {
		if half := len(tasks) / 2; half > 0 {
			w.write(ctx, tasks[:half])
			w.write(ctx, tasks[half:])
			return
		}
		tasks[0].need = int64(len(member))
		w.end(needsRoom, nil, tasks...)
		return
	}
	var claims []string
	for _, t := range tasks {
		for _, kept := range t.volumes {
			claims = append(claims, state.ShortUID(kept.ClaimUID))
		}
	}
	secrets, err := w.store.add(ctx, member, tasks[0].keepFor, claims, w.Now())
	if err != nil {
		w.fail(err, tasks)
		return
	}
	for _, t := range tasks {
		t.secrets, t.at = secrets, t.madeAt
		t.copies++
		if t.finalized {
			// The timer outlives the session, so it must hold nothing else of that.
			parents, uid := w.parents, t.uid
			parents.Store(uid, t.at.Add(t.keepFor))
			time.AfterFunc(unwanted, func() { parents.Delete(uid) })
		}
	}
	w.end(stored, nil, tasks...)
}

func (w writer) pack(tasks []*task) []byte {
	if tasks[0].key.Type.IsNamespace() {
		return tasks[0].data
	}
	var member bytes.Buffer
	w.compressor.Reset(&member)
	for _, t := range tasks {
		_, _ = w.compressor.Write(t.data) // A buffer does not fail.
	}
	_ = w.compressor.Close()
	return member.Bytes()
}

func (w writer) recount(ctx context.Context) error {
	damage, err := w.store.list(ctx)
	if w.Warn(topicUnusable, err); err == nil {
		w.Warn(topicDamaged, damage)
	}
	return err
}

// maintain removes what has expired, and gives the room to deletes that wait. With nothing to do it sends nothing.
func (w writer) maintain(ctx context.Context) {
	_, full := w.Usage()
	// While the archive is full, somebody may be making room by hand.
	if (w.store.stale || full) && time.Since(w.store.listedAt) > fresh {
		_ = w.recount(ctx) // It has warned.
	}
	if !w.store.stale && w.ClockDoubt() == nil {
		w.Warn(topicUnusable, w.store.expire(ctx, w.Now(), w.keepsAny))
	}
	var waiting error
	if w.review() {
		waiting = fmt.Errorf("deletes wait, since their copies do not fit in %s; raise --archive-budget or remove old copies",
			resource.NewQuantity(w.Budget, resource.BinarySI))
	}
	w.Warn(topicFull, waiting)
}

func (w writer) keepsAny(claims []string) bool { return w.Volumes != nil && w.Volumes.KeepsAny(claims) }

// review drops the tasks that nobody wants, and retries those that there may be room for. It reports whether any still lacks room.
func (w writer) review() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.full = false
	room := w.Budget - w.store.used.Load()
	for id, t := range w.tasks {
		switch unasked := time.Since(t.askedAt); {
		case t.phase == underway:
		case unasked > unwanted, t.phase == needsRoom && unasked > unwantedRoom:
			delete(w.tasks, id)
		case t.phase != needsRoom:
		case t.need <= room:
			t.phase, room = idle, room-t.need
			w.wake(t)
		case time.Since(t.endedAt) > maxBackoff && t.key.Type.IsNamespace():
			// Its contents may have shrunk.
			t.phase, w.full = idle, true
			w.wake(t)
		default:
			w.full = true
		}
	}
	return w.full
}
