package volume

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// Topics of warnings.
const (
	topicUnseen  = "cannot watch the retained volumes"
	topicUnfreed = "cannot free a retained volume"
)

const (
	// lookAgain is the pause after a look at a volume's claim that led to nothing.
	lookAgain = time.Minute
	retryIn   = 5 * time.Second
)

// Keeper sees an instance's retained volumes to their end. It belongs to one leader session, and is safe for concurrent use.
type Keeper struct {
	Client
	Now func() time.Time
	// ClockDoubt stops everything while it is an error, since every step rests on the time.
	ClockDoubt func() error
	// Hold says why a volume may not be freed now, if it may not.
	Hold   func(Volume) string
	DryRun bool
	// Settled is told of each note that was taken off, and Warn is status.Log's.
	Settled func(Volume, Outcome)
	Warn    func(topic string, err error)
	// Changed is called when Usage or Held may have changed. It must not block.
	Changed func()

	// counted is set once noted has every volume.
	wanted, counted atomic.Bool
	// refusedAt is when the watch was last forbidden. The informer tries again within a minute.
	refusedAt atomic.Pointer[time.Time]
	mu        sync.Mutex
	noted     map[string]*noted
	// rouse ends Run's rest, if it has begun one.
	rouse context.CancelFunc
}

// noted is one version of a volume. notBefore and err belong to Run.
type noted struct {
	Volume
	// claim is the ShortUID of the claim that it is kept for.
	claim string
	// held is set while a safeguard keeps it past its time.
	held      atomic.Bool
	notBefore time.Time
	err       error
}

// Use says that a rule may retain volumes, and so has brought the permissions for that.
func (k *Keeper) Use() {
	k.wanted.Store(true)
	k.wake()
}

func (k *Keeper) wake() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.rouse != nil {
		k.rouse()
	}
}

// Usage counts the volumes that carry the instance's note.
func (k *Keeper) Usage() (usage state.RetainedVolumes) {
	for _, v := range k.all() {
		usage.Add(v.Bytes())
	}
	return usage
}

// KeepsAny reports whether a volume may still be kept for one of these claims, each given by its ShortUID.
func (k *Keeper) KeepsAny(claims []string) bool {
	wanted := sets.New(claims...)
	return !k.counted.Load() || slices.ContainsFunc(k.all(), func(v *noted) bool { return wanted.Has(v.claim) })
}

// Held says, in order, which volumes are kept past their time, and why.
func (k *Keeper) Held() (lines []string) {
	for _, v := range k.all() {
		if v.held.Load() {
			lines = append(lines, "the volume "+v.Name()+" is kept past its time: "+k.Hold(v.Volume))
		}
	}
	slices.Sort(lines)
	return lines
}

func (k *Keeper) all() []*noted {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Collect(maps.Values(k.noted))
}

// Run returns when ctx ends. If no rule retains volumes, it looks once for those that earlier rules have left.
func (k *Keeper) Run(ctx context.Context) {
	defer k.Warn(topicUnseen, nil)
	defer k.Warn(topicUnfreed, nil)
	var informer sync.WaitGroup
	defer informer.Wait()
	for looked, watching := false, false; ctx.Err() == nil; {
		rest, rouse := context.WithCancel(ctx)
		k.mu.Lock()
		k.rouse = rouse
		k.mu.Unlock()
		if !looked && !k.wanted.Load() {
			looked = k.lookForLeftovers(ctx)
		}
		if !watching && k.wanted.Load() {
			watching = true
			informer.Go(func() { k.watch(ctx) })
		}
		if at := k.refusedAt.Load(); at != nil && time.Since(*at) > 2*time.Minute {
			k.refusedAt.CompareAndSwap(at, nil)
			k.Warn(topicUnseen, nil)
		}
		k.review(ctx)
		if (looked || watching) && k.refusedAt.Load() == nil && len(k.all()) == 0 {
			<-rest.Done()
		}
		rouse()
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// lookForLeftovers reports whether it got an answer. Permissions that were written by hand may lack this one.
func (k *Keeper) lookForLeftovers(ctx context.Context) bool {
	left, err := k.List(ctx)
	if len(left) > 0 {
		k.Use()
	}
	k.counted.Store(err == nil && len(left) == 0)
	return err == nil || apierrors.IsForbidden(err)
}

func (k *Keeper) watch(ctx context.Context) {
	informer := dynamicinformer.NewFilteredDynamicInformer(k.Dynamic, kube.Volumes.GroupVersionResource, "", 0, nil, func(options *metav1.ListOptions) {
		options.LabelSelector = k.selector()
	}).Informer()
	// Neither fails before the informer runs.
	_ = informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, _ *cache.Reflector, err error) {
		if ctx.Err() == nil && apierrors.IsForbidden(err) {
			k.Warn(topicUnseen, err)
			k.refusedAt.Store(new(time.Now()))
			k.wake()
		}
	})
	handler, _ := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    k.see,
		UpdateFunc: func(_, obj any) { k.see(obj) },
		DeleteFunc: func(obj any) {
			name, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(obj) // Every object has a name.
			k.mu.Lock()
			defer k.mu.Unlock()
			delete(k.noted, name)
			k.Changed()
		},
	})
	go func() { k.counted.Store(cache.WaitForCacheSync(ctx.Done(), handler.HasSynced)) }()
	informer.RunWithContext(klog.NewContext(ctx, klog.Logger{}))
}

func (k *Keeper) see(obj any) {
	v := Of(obj.(*unstructured.Unstructured).Object)
	defer k.Changed()
	defer k.wake()
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.noted == nil {
		k.noted = map[string]*noted{}
	}
	delete(k.noted, v.Name())
	if k.owns(v) {
		k.noted[v.Name()] = &noted{Volume: v, claim: state.ShortUID(v.Note.ClaimUID)}
	}
}

// review sends nothing unless a volume is due.
func (k *Keeper) review(ctx context.Context) {
	var failed *noted
	for _, v := range k.all() {
		if k.DryRun || ctx.Err() != nil || k.ClockDoubt() != nil {
			return
		}
		k.settle(ctx, v)
		if v.err != nil && (failed == nil || v.Name() < failed.Name()) {
			failed = v
		}
	}
	var err error
	if failed != nil {
		err = fmt.Errorf("%s: %w", failed.Name(), failed.err)
	}
	k.Warn(topicUnfreed, err)
}

func (k *Keeper) settle(ctx context.Context, v *noted) {
	review := Review{Now: k.Now(), Hold: k.Hold}
	if review.Now.Before(v.notBefore) || !review.due(v.Volume) || v.held.Load() && k.Hold(v.Volume) != "" {
		return
	}
	outcome, err := k.Settle(ctx, v.Volume, review)
	v.held.Store(outcome.Step == Held)
	k.Changed()
	v.err, v.notBefore = nil, review.Now.Add(lookAgain)
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		// The watch brings the new version.
	case err != nil:
		v.err, v.notBefore = err, review.Now.Add(retryIn)
	case outcome.Step == Held:
		v.notBefore = time.Time{}
	case outcome.Step != Waiting:
		k.Settled(v.Volume, outcome)
	case !review.expired(v.Volume) && v.Until().Before(v.notBefore):
		v.notBefore = v.Until()
	}
}
