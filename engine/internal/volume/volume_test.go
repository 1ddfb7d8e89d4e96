package volume

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// world has one object of each resource, and refuses a patch of any version but the latest.
type world struct {
	*testing.T
	objects map[string]kube.Object
}

type resourceOf struct {
	dynamic.NamespaceableResourceInterface
	objects map[string]kube.Object
	name    string
}

func (w world) Resource(of schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return resourceOf{objects: w.objects, name: of.Resource}
}

func (r resourceOf) Namespace(string) dynamic.ResourceInterface { return r }

func (r resourceOf) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	if r.objects[r.name] == nil {
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: r.name}, name)
	}
	return &unstructured.Unstructured{Object: r.objects[r.name]}, nil
}

func (r resourceOf) Patch(ctx context.Context, name string, _ types.PatchType, body []byte, _ metav1.PatchOptions, _ ...string) (*unstructured.Unstructured, error) {
	var patch kube.Object
	if err := json.Unmarshal(body, &patch); err != nil || patch.ResourceVersion() != r.objects[r.name].ResourceVersion() {
		return nil, apierrors.NewConflict(schema.GroupResource{Resource: r.name}, name, err)
	}
	r.objects[r.name] = r.objects[r.name].Merged(patch).Merged(kube.Nest(patch.ResourceVersion()+"+", "metadata", "resourceVersion"))
	return r.Get(ctx, name, metav1.GetOptions{})
}

const day = 24 * time.Hour

var (
	start      = time.Date(2030, 1, 31, 9, 0, 0, 0, time.UTC)
	byDefault  = rules.Archive{KeepFor: 3 * day, Volumes: true, Default: true}
	namespaces = kube.Intern(kube.Type{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}, Kind: "Namespace"})
)

func newWorld(t *testing.T, edits ...string) world {
	w := world{t, map[string]kube.Object{}}
	w.edit(`
namespaces: {metadata: {name: shop, uid: ns}}
statefulsets: {metadata: {name: db, namespace: shop, uid: s}}
persistentvolumeclaims: {metadata: {name: data, namespace: shop, uid: c, creationTimestamp: "2030-01-01T00:00:00Z", ownerReferences: [uid: s]}, spec: {volumeName: disk}}
persistentvolumes: {metadata: {name: disk, uid: v, resourceVersion: "1"}, status: {phase: Bound},
  spec: {persistentVolumeReclaimPolicy: Delete, capacity: {storage: 1Gi}, claimRef: {namespace: shop, name: data, uid: c}}}`)
	for _, edit := range edits {
		w.edit(edit)
	}
	return w
}

// edit merges a patch into the object of each resource. With null it removes the object.
func (w world) edit(text string) {
	var patches map[string]map[string]any
	if err := yaml.Unmarshal([]byte(text), &patches); err != nil {
		w.Fatal(err)
	}
	for resource, patch := range patches {
		w.objects[resource] = w.objects[resource].Merged(patch)
		if patch == nil {
			delete(w.objects, resource)
		}
	}
}

func (w world) client() Client { return Client{Dynamic: w, Instance: "tend", StateNamespace: "home"} }
func (w world) volume() Volume { return Of(w.objects[kube.Volumes.Resource]) }

func (w world) retain(of *kube.Type, archive rules.Archive, now time.Time) []Kept {
	removed := w.objects[of.Resource]
	removal := Removal{Rule: "unused", Item: kube.Item{Key: kube.KeyOf(of, removed), Object: removed}, Archive: archive, Now: now}
	kept, err := w.client().Retain(w.Context(), removal, []kube.Object{w.objects[kube.Claims.Resource]})
	if err != nil {
		w.Fatal(err)
	}
	return kept
}

func after(span time.Duration, hold string) Review {
	return Review{Now: start.Add(span), Hold: func(Volume) string { return hold }}
}

func TestHowLongAVolumeIsKept(t *testing.T) {
	const local, ofPod = "persistentvolumes: {spec: {local: {path: /a}}}", "persistentvolumeclaims: {metadata: {ownerReferences: [{apiVersion: v1, kind: Pod}]}}"
	explicit := rules.Archive{KeepFor: 14 * day, Volumes: true}
	for _, test := range []struct {
		edit    string
		archive rules.Archive
		want    time.Duration
	}{
		{"", byDefault, 3 * day},
		{"persistentvolumeclaims: {metadata: {creationTimestamp: '2030-01-31T04:00:00Z'}}", byDefault, 5 * time.Hour},
		{"persistentvolumeclaims: {metadata: {creationTimestamp: '2030-01-31T08:59:00Z'}}", byDefault, time.Hour},
		{"persistentvolumeclaims: {metadata: {creationTimestamp: '2030-01-31T08:59:00Z', annotations: {kubetend.io/first-created: PersistentVolumeClaim/data@2029-01-01T00:00:00Z}}}", byDefault, 3 * day},
		{"persistentvolumeclaims: {metadata: {creationTimestamp: '2030-01-31T08:59:00Z'}}", explicit, 14 * day},
		{local, byDefault, 0},
		{local, explicit, 14 * day},
		{ofPod, byDefault, 0},
		{"", rules.Archive{KeepFor: day}, 0},
		{"persistentvolumes: {spec: {persistentVolumeReclaimPolicy: Retain}}", explicit, 0},
		{"persistentvolumes: {spec: {claimRef: {uid: other}}}", explicit, 0},
		{"persistentvolumes: {metadata: {deletionTimestamp: '2030-01-01T00:00:00Z'}}", explicit, 0},
		{"persistentvolumes: null", explicit, 0},
	} {
		w := newWorld(t, test.edit)
		before := w.volume().ResourceVersion()
		switch kept, v := w.retain(kube.Claims, test.archive, start), w.volume(); {
		case test.want == 0 && (len(kept) > 0 || v.ResourceVersion() != before):
			t.Errorf("with %q and %+v, the volume has become %v", test.edit, test.archive, v.Object)
		case test.want > 0 && (len(kept) != 1 || !v.Retained() || v.Note.Until.Sub(start) != test.want || v.Note.Policy != "Delete"):
			t.Errorf("with %q and %+v, the note is %+v, want one for %s", test.edit, test.archive, v.Note, test.want)
		}
	}
}

func TestWhatBecomesOfARetainedVolume(t *testing.T) {
	const (
		gone     = "persistentvolumeclaims: null\npersistentvolumes: {status: {phase: Released}}"
		late     = "persistentvolumeclaims: null\npersistentvolumes: {status: {phase: Released, lastPhaseTransitionTime: '2030-02-09T09:00:00Z'}}"
		deleting = ": {metadata: {deletionTimestamp: '2030-01-31T09:00:00Z'}}"
	)
	for name, test := range map[string]struct {
		removed *kube.Type
		edit    string
		review  Review
		want    Step
	}{
		"before its time":                    {kube.Claims, gone, after(3*day-time.Second, ""), Waiting},
		"at its time":                        {kube.Claims, gone, after(3*day, ""), Freed},
		"under a pause":                      {kube.Claims, gone, after(3*day, "paused"), Held},
		"the delete may still land":          {kube.Claims, "", after(2*time.Minute, ""), Waiting},
		"the delete was called off":          {kube.Claims, "", after(settling, "paused"), Returned},
		"the claim is still in use":          {kube.Claims, "persistentvolumeclaims" + deleting, after(day, ""), Waiting},
		"the claim is in use for long":       {kube.Claims, "persistentvolumeclaims" + deleting, after(9*day, ""), Waiting},
		"the claim went late":                {kube.Claims, late, after(12*day-time.Second, ""), Waiting},
		"the time after a late claim is up":  {kube.Claims, late, after(12*day, ""), Freed},
		"the claim has a successor":          {kube.Claims, "persistentvolumeclaims: {metadata: {uid: next}}", after(day, ""), Waiting},
		"a restored claim is not bound yet":  {kube.Claims, "persistentvolumes: {status: {phase: Released}}", after(4*day, ""), Waiting},
		"the Namespace is slow to empty":     {namespaces, "namespaces" + deleting, after(day, ""), Waiting},
		"the Namespace stays":                {namespaces, "", after(day, ""), Returned},
		"the garbage collector is slow":      {kube.StatefulSets, "statefulsets: null", after(day, ""), Waiting},
		"the StatefulSet stays":              {kube.StatefulSets, "", after(day, ""), Returned},
		"the claim was orphaned":             {kube.StatefulSets, "statefulsets: null\npersistentvolumeclaims: {metadata: {ownerReferences: null}}", after(day, ""), Returned},
		"someone has changed its claim":      {kube.Claims, "persistentvolumes: {spec: {claimRef: {uid: null}}}", after(4*day, ""), Disowned},
		"someone has changed its policy":     {kube.Claims, "persistentvolumes: {spec: {persistentVolumeReclaimPolicy: Recycle}}", after(0, ""), Disowned},
		"someone has removed the note":       {kube.Claims, "persistentvolumes: {metadata: {annotations: null}}", after(4*day, ""), Disowned},
		"a backup has brought the note back": {kube.Claims, "persistentvolumes: {metadata: {uid: other}}", after(4*day, ""), Disowned},
		"someone has chosen Retain too": {kube.Claims,
			"persistentvolumes: {metadata: {managedFields: [{manager: kubectl, fieldsV1: {'f:spec': {'f:persistentVolumeReclaimPolicy': {}}}}]}}", after(4*day, ""), Disowned},
	} {
		w := newWorld(t)
		w.retain(test.removed, byDefault, start)
		w.edit(test.edit)
		wantPolicy := w.volume().Policy()
		if test.want == Freed || test.want == Returned {
			wantPolicy = "Delete"
		}
		outcome, err := w.client().Settle(t.Context(), w.volume(), test.review)
		if v := w.volume(); err != nil || outcome.Step != test.want || v.Policy() != wantPolicy || (len(v.Labels()) > 0) != (test.want < Disowned) {
			t.Errorf("%s: got %+v and %v, want step %d; the volume is %v", name, outcome, err, test.want, v.Object)
		}
	}
}

func TestVolumeIsKeptWhileAnyOwnerAboveItsClaimIsOnItsWayOut(t *testing.T) {
	stores := kube.Intern(kube.Type{GroupVersionResource: schema.GroupVersionResource{Group: "a.io", Version: "v1", Resource: "stores"}, Kind: "Store"})
	for _, through := range []*kube.Type{kube.StatefulSets, namespaces} {
		for edit, want := range map[string]Step{
			"":             Returned,
			"stores: null": Waiting,
			"stores: {metadata: {deletionTimestamp: '2030-01-31T09:00:00Z'}}":               Waiting,
			"{stores: null, " + through.Resource + ": null}":                                Waiting,
			"{stores: null, " + through.Resource + ": {metadata: {ownerReferences: null}}}": Returned,
		} {
			w := newWorld(t, "stores: {metadata: {name: x, uid: x}}", through.Resource+": {metadata: {ownerReferences: [uid: x]}}")
			item := func(of *kube.Type) kube.Item {
				return kube.Item{Key: kube.KeyOf(of, w.objects[of.Resource]), Object: w.objects[of.Resource]}
			}
			removal := Removal{Item: item(stores), Along: []kube.Item{item(through)}, Archive: byDefault, Now: start}
			if kept, err := w.client().Retain(t.Context(), removal, []kube.Object{w.objects[kube.Claims.Resource]}); len(kept) != 1 {
				t.Fatalf("through %s, kept %v: %v", through, kept, err)
			}
			w.edit(edit)
			if outcome, err := w.client().Settle(t.Context(), w.volume(), after(day, "")); err != nil || outcome.Step != want {
				t.Errorf("through %s, after %q: got %+v and %v, want step %d", through, edit, outcome, err, want)
			}
		}
	}
}

func TestRemovalThatIsTriedAgainBeatsTheReturnOfThePolicy(t *testing.T) {
	w := newWorld(t)
	w.retain(kube.Claims, rules.Archive{KeepFor: 14 * day, Volumes: true}, start)
	seen := w.volume()
	w.retain(kube.Claims, byDefault, start.Add(time.Hour))
	_, err := w.client().Settle(t.Context(), seen, after(time.Hour, ""))
	if v := w.volume(); !apierrors.IsConflict(err) || !v.Retained() || v.Note.Policy != "Delete" || !v.Note.Until.Equal(start.Add(14*day)) {
		t.Errorf("got %v, and the volume %v", err, v.Object)
	}
}

func TestNothingIsFreedWhileTheClockIsInDoubt(t *testing.T) {
	w, doubt := newWorld(t), errors.New("the clock is ahead")
	w.retain(kube.Claims, byDefault, start)
	w.edit("persistentvolumeclaims: null\npersistentvolumes: {status: {phase: Released}}")
	var settled []Step
	k := &Keeper{
		Changed: func() {},
		Client:  w.client(), Now: func() time.Time { return start.Add(4 * day) }, ClockDoubt: func() error { return doubt },
		Hold: func(Volume) string { return "" }, Warn: func(string, error) {}, Settled: func(_ Volume, o Outcome) { settled = append(settled, o.Step) },
	}
	k.see(&unstructured.Unstructured{Object: w.volume().Object})
	k.review(t.Context())
	if !w.volume().Retained() || k.Usage().String() != "1 volume (1Gi)" {
		t.Fatalf("the volume is %v, and the usage %s", w.volume().Object, k.Usage())
	}
	doubt = nil
	k.review(t.Context())
	if w.volume().Policy() != "Delete" || len(settled) != 1 || settled[0] != Freed {
		t.Errorf("the volume is %v, after the steps %v", w.volume().Object, settled)
	}
}

func TestRestoredClaimGetsItsPolicyOnlyOnceItIsBound(t *testing.T) {
	w := newWorld(t)
	former := w.objects[kube.Claims.Resource]
	w.retain(kube.Claims, byDefault, start)
	w.edit("persistentvolumes: {status: {phase: Released}}\npersistentvolumeclaims: {metadata: {uid: restored}}")
	restored := w.objects[kube.Claims.Resource]
	if err := w.client().Rebind(t.Context(), former.Merged(kube.Nest("forged", "metadata", "namespace")), restored); err == nil {
		t.Fatal("the volume went to a claim that its note does not name")
	}
	brief, cancel := context.WithTimeout(t.Context(), 4*bindInterval)
	defer cancel()
	if err := w.client().Rebind(brief, former, restored); err == nil || !w.volume().RetainedFor(restored) {
		t.Fatalf("got %v, and the volume %v", err, w.volume().Object)
	}
	w.edit("persistentvolumes: {status: {phase: Bound}}")
	if err := w.client().Rebind(t.Context(), former, restored); err != nil || w.volume().Policy() != "Delete" {
		t.Errorf("got %v, and the volume %v", err, w.volume().Object)
	}
}

func TestNoteOfVersion1OpensWholeAndALaterOneIsLeftAlone(t *testing.T) {
	text, err := os.ReadFile("testdata/v1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	written := newWorld(t)
	written.retain(namespaces, byDefault, start)
	if stored := newWorld(t, string(text)).volume(); !stored.Retained() || !reflect.DeepEqual(stored.Note, written.volume().Note) {
		t.Errorf("the note is %+v, want %+v", stored.Note, written.volume().Note)
	}
	w := newWorld(t, strings.Replace(string(text), `"version":1`, `"version":2`, 1), "persistentvolumeclaims: null")
	if _, err := w.client().Settle(t.Context(), w.volume(), after(9*day, "")); err == nil || w.volume().ResourceVersion() != "1" {
		t.Errorf("got %v, and the volume %v", err, w.volume().Object)
	}
}
