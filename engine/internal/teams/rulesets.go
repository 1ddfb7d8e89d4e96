package teams

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/source"
	"github.com/kubetend/tend/rules"
)

const (
	// maxRuleSets of a namespace run, the oldest first. maxText bounds each, as indented JSON.
	maxRuleSets, maxText = 20, 128 << 10
	// ownRequestsPerSecond bounds what a team can make tend ask under its own identity.
	ownRequestsPerSecond = 5
	requestTimeout       = 30 * time.Second
)

var (
	errLater   = errors.New("a status is left for the next round")
	errLeft    = errors.New("a status is left as an upgrade has written it")
	errTooMany = fmt.Errorf("more than %d RuleSets are %w", maxRuleSets, source.ErrOverBudget)
)

// ruleSets reads the RuleSets of one namespace, and writes their status. It belongs to the team's goroutine.
type ruleSets struct {
	client   dynamic.ResourceInterface
	config   Config
	requests flowcontrol.RateLimiter
	reads    chan struct{}
	// texts is what the unit loads.
	texts source.RuleSets
	// listed is as of the last read, and byUID has an entry for each.
	listed    []kube.Object
	byUID     map[string]*ruleSet
	writtenAt time.Time
	fetches   int
}

type ruleSet struct {
	// text is nil until it has been read, and for a RuleSet past maxRuleSets.
	text   *source.Text
	stored status
	// fetchedFor is what the watch had when text was read.
	fetchedFor kube.Object
	// saidRunning is set unless the status said Stopped at the last read. No status is written before leftUntil.
	saidRunning bool
	leftUntil   time.Time
	// counted is the reason under which the metrics have it.
	counted reason
}

func newRuleSets(client dynamic.ResourceInterface, config Config, reads chan struct{}) *ruleSets {
	return &ruleSets{
		client: client, config: config, reads: reads, byUID: map[string]*ruleSet{},
		requests: flowcontrol.NewTokenBucketRateLimiter(ownRequestsPerSecond, 3*maxRuleSets),
	}
}

// read fetches the specs that have changed, and reports whether the texts have.
func (r *ruleSets) read(ctx context.Context, listed []kube.Object) (edited bool, err error) {
	edited = r.forget(listed)
	var texts []source.Text
	for i, obj := range listed {
		set := r.byUID[obj.UID()]
		if set.saidRunning && saysStopped(obj) {
			set.leftUntil, set.stored.Conditions = time.Now().Add(upgradeTime), nil
		}
		set.saidRunning = !saysStopped(obj)
		switch {
		case i >= maxRuleSets:
			edited, set.text = edited || set.text != nil, nil
		case set.text == nil || !sameText(set.fetchedFor, obj):
			before := set.text
			err = errors.Join(err, r.fetch(ctx, obj, set))
			edited = edited || set.text != before
		}
		if set.text != nil {
			texts = append(texts, *set.text)
		}
	}
	r.texts.Put(texts)
	return edited, err
}

// forget leaves an entry for just the listed RuleSets, and reports whether one that had a text has gone.
func (r *ruleSets) forget(listed []kube.Object) (edited bool) {
	before := r.byUID
	r.listed, r.byUID = listed, map[string]*ruleSet{}
	for _, obj := range listed {
		if r.byUID[obj.UID()] = before[obj.UID()]; before[obj.UID()] == nil {
			r.byUID[obj.UID()] = &ruleSet{}
		}
		delete(before, obj.UID())
	}
	for _, gone := range before {
		r.count(gone, "")
		edited = edited || gone.text != nil
	}
	return edited
}

// size is the bytes of the texts, and the number of rules last known to be in force.
func (r *ruleSets) size() (bytes, ruleCount int) {
	for _, set := range r.byUID {
		if set.text != nil {
			own := len(set.stored.LastGood)
			for _, file := range set.text.Files {
				own = max(own, len(file.Data))
			}
			bytes, ruleCount = bytes+own, ruleCount+set.stored.RuleCount
		}
	}
	return bytes, ruleCount
}

// drop frees the texts. The next read fetches them again.
func (r *ruleSets) drop() {
	for _, set := range r.byUID {
		set.text, set.stored = nil, status{}
	}
	r.texts.Put(nil)
}

// differ reports whether a RuleSet has come, gone or been edited since the last read.
func (r *ruleSets) differ(listed []kube.Object) bool {
	return !slices.EqualFunc(r.listed, listed, sameText)
}

func (r *ruleSets) count(set *ruleSet, now reason) {
	if set.counted != "" {
		r.config.Metrics.Sets.WithLabelValues(string(set.counted)).Dec()
	}
	if set.counted = now; now != "" {
		r.config.Metrics.Sets.WithLabelValues(string(now)).Inc()
	}
}

func (r *ruleSets) fetch(ctx context.Context, listed kube.Object, set *ruleSet) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := r.requests.Wait(ctx); err != nil {
		return err
	}
	select {
	case r.reads <- struct{}{}:
		defer func() { <-r.reads }()
	case <-ctx.Done():
		return ctx.Err()
	}
	found, err := r.client.Get(ctx, listed.Name(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && string(found.GetUID()) != listed.UID() {
		return nil // The watch is about to say so.
	} else if err != nil {
		return err
	}
	obj := kube.Object(found.Object)
	set.stored = status{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Map("status"), &set.stored); err != nil {
		return err
	}
	r.fetches++
	set.text, set.fetchedFor = textOf(obj, set.stored.LastGood), listed
	set.text.Revision = r.fetches
	return nil
}

// textOf is the manifest that rules.Load takes. It leaves out suspend, which is no edit of the rules.
func textOf(obj kube.Object, lastGood string) *source.Text {
	text := &source.Text{Object: kube.KeyOf(ruleSetType, obj), UID: obj.UID(), Generation: generation(obj)}
	text.Created, _ = time.Parse(time.RFC3339, obj.Text("metadata", "creationTimestamp")) // The API server has written it.
	spec := writtenSpec(obj)
	suspend, written := spec["suspend"]
	delete(spec, "suspend")
	var manifest bytes.Buffer
	encoder := json.NewEncoder(&manifest)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	text.Err = encoder.Encode(kube.Object{
		"apiVersion": rules.RuleSetAPIVersion, "kind": rules.RuleSetKind,
		"metadata": map[string]any{"name": obj.Name(), "namespace": obj.Namespace()}, "spec": spec,
	})
	switch {
	case written && suspend == nil:
		text.Err = errBlankSuspend
	case manifest.Len() > maxText:
		text.Err = fmt.Errorf("a spec of %d KiB is %w, which is %d KiB for each RuleSet", manifest.Len()>>10, source.ErrOverBudget, maxText>>10)
	default:
		text.Files = []rules.Source{{Name: obj.Name(), Data: manifest.Bytes()}}
	}
	if lastGood != "" && len(lastGood) <= maxText {
		text.LastGood = []rules.Source{{Name: obj.Name(), Data: []byte(lastGood)}}
	}
	return text
}

// writeStatuses stores those that have changed. It returns errLater if it has not come to all of them.
func (r *ruleSets) writeStatuses(ctx context.Context, now standing) (err error) {
	mayWrite := time.Since(r.writtenAt) >= statusTime
	for i, obj := range r.listed {
		set := r.byUID[obj.UID()]
		own := now
		if i >= maxRuleSets {
			own = standing{failure: errTooMany, platformPaused: now.platformPaused}
		} else if set.text == nil {
			continue
		}
		next := own.status(obj, set.stored)
		r.count(set, next.reason())
		switch {
		case r.config.Platform.DryRun || equality.Semantic.DeepEqual(next, set.stored):
		case time.Now().Before(set.leftUntil):
			err = errors.Join(err, errLeft)
		case !mayWrite || !r.requests.TryAccept():
			return errLater
		default:
			r.writtenAt = time.Now()
			err = errors.Join(err, r.write(ctx, obj, set, next))
		}
	}
	return err
}

func (r *ruleSets) write(ctx context.Context, obj kube.Object, set *ruleSet, next status) error {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	patch, err := json.Marshal([]operation{{"test", "/metadata/uid", obj.UID()}, {"add", "/status", next}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = r.client.Patch(ctx, obj.Name(), types.JSONPatchType, patch, metav1.PatchOptions{}, "status")
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	set.stored = next
	// A unit that starts again must not go back to rules that have since been replaced.
	if set.text != nil && next.LastGood != "" {
		text := *set.text
		text.LastGood = []rules.Source{{Name: obj.Name(), Data: []byte(next.LastGood)}}
		set.text = &text
	}
	return nil
}
