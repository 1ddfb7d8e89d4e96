package archive

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/volume"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

var (
	errNothingAtStake = errors.New("the default archive has no data to keep")
	everything        = &expr.Fields{All: true}
)

// rawLine is a line whose object stays as the API server wrote it.
type rawLine struct {
	line
	Object json.RawMessage `json:"object"`
}

// capture is what a reader has made of an object.
type capture struct {
	// data is lines or, for a Namespace, a whole gzip member. It is nil if the stored copy only needs checking.
	data           []byte
	madeAt, readAt time.Time
	keepFor        time.Duration
	// digest is of the versions of the objects that go with it, and of the names of its volumes.
	digest  string
	leftOut []string
	volumes []volume.Kept
}

// gathers reports whether a copy takes more than the object itself.
func (t *task) gathers() bool {
	return t.key.Type.MayTakeClaims() || len(t.along.Copied)+len(t.along.Named) > 0 || len(rules.ArchivedDependents(t.key.Type.GroupResource())) > 0
}

func (a *Archive) newCapture(t *task) capture {
	read := capture{madeAt: a.Now().UTC(), keepFor: t.options.KeepFor, readAt: time.Now()}
	if left := a.parentKeptUntil(t).Sub(read.madeAt); left > read.keepFor {
		read.keepFor = wholeHours(left)
	}
	return read
}

func (a *Archive) parentKeptUntil(t *task) time.Time {
	stored, _ := a.parents.Load(t.cleanupOf)
	until, _ := stored.(time.Time)
	return until
}

// wholeHours rounds up, so that copies can share a batch.
func wholeHours(span time.Duration) time.Duration { return (span + time.Hour - 1).Truncate(time.Hour) }

// captureAlone makes the copy of an object that gathers nothing.
func (a *Archive) captureAlone(t *task, obj json.RawMessage) (read capture, err error) {
	read = a.newCapture(t)
	read.data, err = json.Marshal(a.firstLine(t, obj, read))
	read.data = append(read.data, '\n')
	return read, err
}

func (a *Archive) firstLine(t *task, obj json.RawMessage, read capture) rawLine {
	first := rawLine{line{At: read.madeAt, KeptUntil: read.madeAt.Add(read.keepFor), Rule: t.rule, CleanupOf: t.cleanupOf, Secrets: t.options.Secrets}, obj}
	if finalizers := a.finalizers.Load(); finalizers != nil {
		first.Finalizers = *finalizers
	}
	return first
}

// gathering makes the copy of an object with what goes with it.
type gathering struct {
	*Archive
	task    *task
	removal volume.Removal
	capture
	lines  *json.Encoder
	buffer bytes.Buffer
	// versions is what the digest is made of.
	versions io.Writer
	claims   []kube.Object
}

// gather reads what goes with an object, and last retains its volumes.
func (a *Archive) gather(ctx context.Context, t *task, raw json.RawMessage) (capture, error) {
	obj, err := cluster.Decode(raw, everything)
	if err != nil {
		return capture{}, err
	}
	digest := sha256.New()
	g := &gathering{Archive: a, task: t, versions: digest, capture: a.newCapture(t)}
	g.removal = volume.Removal{Rule: t.rule, Item: kube.Item{Key: t.key, Object: obj}, Archive: t.options, Orphans: t.orphans, Now: g.madeAt, AtLeast: a.parentKeptUntil(t)}
	if t.key.Type.IsClaim() {
		g.claims = []kube.Object{obj}
	}
	if g.removal.Along, err = g.readWhole(ctx, t.along.Copied...); err != nil {
		return capture{}, err
	}
	if t.options.Default {
		if err := g.weigh(ctx); err != nil {
			return capture{readAt: time.Now()}, err
		}
	}
	if err := g.write(ctx, raw); err != nil {
		return capture{}, err
	}
	g.data, g.digest, g.readAt = g.buffer.Bytes(), string(digest.Sum(nil)), time.Now()
	return g.capture, nil
}

// weigh finds out whether the default archive is needed, and for how long.
func (g *gathering) weigh(ctx context.Context) (err error) {
	claims, key := g.claims, g.task.key
	if claims == nil && !g.removal.Orphans || key.Type.IsNamespace() {
		claims, err = g.Clients.Reader.List(ctx, g.inHome(kube.Claims, everything))
		if err != nil {
			return err
		}
	}
	atStake, err := g.Volumes.AtStake(ctx, g.removal, claims)
	switch {
	case err != nil:
		return err
	case len(atStake) == 0 && (!key.Type.IsCustom() || !slices.ContainsFunc(g.removal.Along, func(item kube.Item) bool { return kube.IsGenerated(item.Object) })):
		return errNothingAtStake
	case len(atStake) == 0:
		g.keepFor = wholeHours(g.removal.KeptUntil(g.removal.Object.FirstCreated(key.Type.Kind)).Sub(g.madeAt) - time.Second)
		return nil
	case key.Type.IsNamespace() && key.Name == g.Namespace:
		return errors.New("the archive is in this Namespace, and would go with it; archive: false gives up the data of its volumes")
	}
	last := slices.MaxFunc(atStake, func(a, b volume.Kept) int { return a.Until.Compare(b.Until) })
	g.keepFor = wholeHours(last.Until.Sub(g.madeAt) - time.Second)
	return nil
}

// write compresses a Namespace as it goes, so that only one type's objects are in memory at a time.
func (g *gathering) write(ctx context.Context, raw json.RawMessage) error {
	var compressor *gzip.Writer
	g.lines = json.NewEncoder(&g.buffer)
	add := g.addDependents
	if g.task.key.Type.IsNamespace() {
		compressor = gzip.NewWriter(&g.buffer)
		g.lines, add = json.NewEncoder(compressor), g.addContents
	}
	if err := g.lines.Encode(g.firstLine(g.task, raw, g.capture)); err != nil {
		return err
	}
	if err := add(ctx); err != nil {
		return err
	}
	if err := g.addAlong(ctx); err != nil {
		return err
	}
	if err := g.retain(ctx); err != nil || compressor == nil {
		return err
	}
	return compressor.Close()
}

func (g *gathering) add(of *kube.Type, obj kube.Object, next line) error {
	if of.IsClaim() {
		g.claims = append(g.claims, obj)
	}
	_, _ = io.WriteString(g.versions, obj.UID()+"@"+obj.ResourceVersion()+"\n") // A hash does not fail.
	return g.lines.Encode(next)
}

func (g *gathering) addContents(ctx context.Context) error {
	catalog, err := g.Clients.Reader.Discover(ctx)
	if err != nil {
		return err
	}
	if catalog.Partial() {
		return fmt.Errorf("the Namespace may hold objects of %s, which does not answer", strings.Join(catalog.Unanswered(), ", "))
	}
	for _, of := range catalog.Wildcard() {
		// Past the budget, the writer refuses what there is so far.
		if !of.Namespaced || int64(g.buffer.Len()) > g.Budget {
			continue
		}
		source := cluster.Source{Type: of, Namespaces: []string{g.task.key.Name}, Fields: everything}
		leftOut := of.Group == "" && of.Resource == "secrets" && !g.task.options.Secrets
		if leftOut {
			source.Fields = generatedMark
		}
		objects, err := g.Clients.Reader.List(ctx, source)
		if err != nil {
			return err
		}
		for _, obj := range objects {
			if leftOut {
				err = g.addIfGenerated(ctx, obj)
			} else {
				err = g.add(of, obj, line{Content: obj})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// addDependents adds what an owner's controller could not make again: its revisions, and its claims.
func (g *gathering) addDependents(ctx context.Context) error {
	if g.removal.Orphans {
		return nil
	}
	owner, selected := g.removal.Object, labels.Set{}
	for key := range owner.Map("spec", "selector", "matchLabels") {
		selected[key] = owner.Text("spec", "selector", "matchLabels", key)
	}
	for _, dependent := range rules.ArchivedDependents(g.task.key.Type.GroupResource()) {
		of := kube.Intern(kube.Type{GroupVersionResource: dependent.Resource, Kind: dependent.Kind, Namespaced: true})
		source, goes := g.inHome(of, everything), g.removal.Reaches
		// A claim need not have its owner's labels.
		if !of.IsClaim() {
			source.Labels, goes = selected.String(), index.Query{Owner: owner.UID()}.Matches
		}
		objects, err := g.Clients.Reader.List(ctx, source)
		if err != nil {
			return err
		}
		for _, obj := range slices.DeleteFunc(objects, func(obj kube.Object) bool { return !goes(obj) }) {
			if err := g.add(of, obj, line{Content: obj}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *gathering) retain(ctx context.Context) (err error) {
	if g.Volumes == nil {
		return nil
	}
	g.removal.Now = g.Now()
	if g.volumes, err = g.Volumes.Retain(ctx, g.removal, g.claims); err != nil {
		return err
	}
	for _, kept := range g.volumes {
		_, _ = io.WriteString(g.versions, kept.Name+"\n") // A hash does not fail.
		if err := g.lines.Encode(line{Volume: kept.Name}); err != nil {
			return err
		}
	}
	return nil
}
