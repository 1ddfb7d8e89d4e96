package cache

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/test/testenv"
)

func TestInformerFillsTrimsAndFollows(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		a, b := r.put("a", "1"), r.put("b", "1")
		r.put("c", "1")
		informer := r.start(r.source())
		r.waitHealthy()
		r.expectStore("a1 b1 c1")
		stored := server.Get(r.T, a)
		want := kube.Object{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"kept": "1"}, "metadata": map[string]any{
			"name": "a", "namespace": r.namespace, "uid": string(stored.GetUID()), "resourceVersion": stored.GetResourceVersion()}}
		if got := informer.Store().Get(r.namespace, "a"); !reflect.DeepEqual(got, want) {
			r.Errorf("stored %v, want %v", got, want)
		}
		r.put("a", "2")
		server.Delete(r.T, b)
		r.put("d", "1")
		r.expectChanges("a1>a2", "b1>", ">d1")
		r.expectStore("a2 c1 d1")
		if pages := r.count(isPage); r.streaming && pages != 0 || !r.streaming && pages != 2 {
			r.Errorf("%d pages were asked for", pages)
		}
	})
}

func TestRelistReportsDifferencesAndExpiryIsNoFailure(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		_, gone, replaced := r.put("a", "1"), r.put("b", "1"), r.put("c", "1")
		r.put("untouched", "1")
		r.start(r.source())
		r.waitHealthy()
		release := r.proxy.HoldWatches("")
		r.put("a", "2")
		server.Delete(r.T, gone)
		server.Delete(r.T, replaced)
		r.put("c", "2")
		r.put("d", "1")
		expire := onRenewals(errorEvent(http.StatusGone, "Expired"))
		r.proxy.Inject(testenv.On("watch", "").First(1), expire)
		r.proxy.DropWatches("")
		release()
		r.expectChanges("a1>a2", "b1>", "c1>", ">c2", ">d1")
		r.expectStore("a2 c2 d1 untouched1")
		if health := r.healthSoFar(); len(health) != 1 {
			r.Errorf("health went through %v", health)
		}
		if r.count(func(req request) bool { return isNoRenewal(req) && req.Has("resourceVersion") }) > 0 {
			r.Error("a list named a resourceVersion, so a cache that is behind could answer it")
		}
	})
}

func TestAtRestThereAreOnlyRenewals(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		r.put("a", "1")
		r.client.WatchFor = 2 * time.Second
		r.start(r.source())
		r.waitHealthy()
		others, renewals := r.count(isNoRenewal), r.count(isRenewal)
		testenv.Eventually(r.T, "two renewals", func() bool { return r.count(isRenewal) >= renewals+2 })
		r.put("a", "2")
		r.expectChanges("a1>a2")
		if more, health := r.count(isNoRenewal)-others, r.healthSoFar(); more > 0 || len(health) != 1 {
			r.Errorf("%d other requests, and health went through %v", more, health)
		}
	})
}

func TestFailuresShowUntilTheStoreIsCurrentAgain(t *testing.T) {
	t.Parallel()
	some := func(err error) bool { return err != nil }
	for name, c := range map[string]struct {
		verbs string
		fault testenv.Fault
		is    func(error) bool
	}{
		"server down":            {"", func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }, some},
		"overloaded":             {"", testenv.Answer(http.StatusTooManyRequests), apierrors.IsTooManyRequests},
		"may list but not watch": {"watch", testenv.Answer(http.StatusForbidden), apierrors.IsForbidden},
		"error events":           {"watch", errorEvent(http.StatusInternalServerError, "InternalError"), apierrors.IsInternalError},
		"closed at once":         {"watch", reply(""), func(err error) bool { return says(err, "keeps ending the watch at once") }},
		"not JSON":               {"watch", reply("<html>" + strings.Repeat(" ", 1<<16)), some},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(r *rig) {
				r.put("a", "1")
				r.start(r.source())
				r.waitHealthy()
				mend := r.proxy.Inject(testenv.On(c.verbs, ""), c.fault)
				testenv.Eventually(r.T, "the watch is open", func() bool { return r.proxy.Watches("") > 0 })
				r.proxy.DropWatches("")
				r.waitErr("failing", c.is)
				failedAt, attempts := len(r.healthSoFar()), r.count(isPage)
				r.put("a", "2")
				testenv.Eventually(r.T, "two more attempts", func() bool { return r.count(isPage) >= attempts+2 })
				if health := r.healthSoFar(); slices.Contains(health[failedAt:], nil) {
					r.Errorf("health went through %v while the fault stood", health)
				}
				mend()
				r.waitHealthy()
				r.expectStore("a2")
			})
		})
	}
}

func TestRevokedPermissionShowsAtTheNextRenewal(t *testing.T) {
	t.Parallel()
	user := server.User(t, "revoked")
	r := newRig(t, user)
	r.client.WatchFor = 2 * time.Second
	r.put("a", "1")
	r.start(r.source())
	r.waitErr("forbidden", apierrors.IsForbidden)
	binding := server.Grant(t, user, r.namespace, testenv.Allow("list,watch", "", "configmaps"))
	r.waitHealthy()
	r.expectStore("a1")
	r.expectChanges()
	server.Delete(t, binding)
	r.waitErr("forbidden again", apierrors.IsForbidden)
}

func TestRemovedTypeIsAnErrorUntilItReturns(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		crd := testenv.CRD{Group: r.namespace + ".test", Kind: "Widget"}
		definition := server.InstallCRD(r.T, crd)
		server.Apply(r.T, r.namespace, `{apiVersion: `+crd.Group+`/v1, kind: Widget, metadata: {name: a}}`)
		r.start(cluster.Source{Type: widgets(crd.Group)})
		r.waitHealthy()
		r.expectStore("a")
		server.Delete(r.T, definition)
		r.waitErr("not found", apierrors.IsNotFound)
		server.WaitGone(r.T, definition)
		server.InstallCRD(r.T, crd)
		r.waitHealthy()
		r.expectStore("")
	})
}

func TestSilentWatchIsNoticed(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		r.client.WatchFor, r.client.Timeout = 2*time.Second, 4*time.Second
		r.start(r.source())
		r.waitHealthy()
		release := r.proxy.HoldWatches("")
		r.put("a", "1")
		testenv.Eventually(r.T, "the silence is reported", func() bool {
			return slices.ContainsFunc(r.healthSoFar(), func(err error) bool { return says(err, "has stopped answering") })
		})
		release()
		r.expectChanges(">a1")
		r.waitHealthy()
	})
}

func TestListThatBreaksOffIsNeverStored(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		r.put("a", "1")
		const ghost = `{"metadata":{"name":"ghost"}}`
		mendList := r.proxy.Inject(testenv.On("list", ""), reply(`{"items":[`+ghost))
		mendWatch := r.proxy.Inject(testenv.On("watch", ""), reply(`{"type":"ADDED","object":`+ghost+`}`))
		r.start(r.source())
		r.waitErr("failing", func(err error) bool { return err != nil })
		r.expectStore("")
		mendWatch()
		mendList()
		r.waitHealthy()
		r.expectStore("a1")
	})
}

func TestRelistOfOneNamespaceLeavesTheOthers(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		other := server.Namespace(r.T, "other")
		server.Apply(r.T, other, `{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}`)
		r.put("a", "1")
		fault, arrived, resume := testenv.Pause()
		r.proxy.Inject(func(req *testenv.Request) bool { return req.Namespace == other }, fault)
		source := r.source()
		source.Namespaces = append(source.Namespaces, other, other)
		informer := r.start(source)
		<-arrived
		testenv.Eventually(r.T, "one namespace is stored", func() bool { return informer.Store().Len() == 1 })
		if err := informer.Err(); !errors.Is(err, ErrUnsynced) {
			r.Errorf("Err() = %v with one namespace missing", err)
		}
		resume()
		r.waitHealthy()
		mend := r.proxy.Inject(func(req *testenv.Request) bool { return req.Namespace == other }, testenv.Answer(http.StatusForbidden))
		r.proxy.DropWatches("")
		r.waitErr("forbidden", apierrors.IsForbidden)
		mend()
		r.waitHealthy()
		r.expectStore("a1 b")
		r.expectChanges()
	})
}

func TestOneObjectNeedsRightsToThatNameOnly(t *testing.T) {
	t.Parallel()
	user := server.User(t, "one-name")
	r := newRig(t, user)
	right := testenv.Allow("get,list,watch", "", "configmaps")
	right.ResourceNames = []string{"a"}
	server.Grant(t, user, r.namespace, right)
	source := r.source()
	source.Name = "a"
	r.start(source)
	r.waitHealthy()
	r.put("b", "1")
	r.put("a", "1")
	r.expectChanges(">a1")
}

func TestNamespaceIsReadWithRoleRights(t *testing.T) {
	t.Parallel()
	user := server.User(t, "role-only")
	r := newRig(t, user)
	r.client.WatchFor = 2 * time.Second
	server.Grant(t, user, r.namespace, testenv.Allow("get,list,watch", "", "namespaces"))
	source := cluster.Source{Type: namespaces, Namespaces: []string{r.namespace}, Fields: keeping("metadata", "labels")}
	if listed, err := r.client.List(t.Context(), source); err != nil || describeAll(listed) != r.namespace {
		t.Errorf("List = %v, %v", listed, err)
	}
	check(t, r.client.CheckFieldSelector(t.Context(), namespaces, []string{r.namespace}, "status.phase=Active"))
	informer := r.start(source)
	r.waitHealthy()
	renewals := r.count(isRenewal)
	for _, team := range []string{"before-a-renewal", "after-it"} {
		server.Patch(t, testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: r.namespace}, `{metadata: {labels: {team: `+team+`}}}`)
		r.expectChanges(r.namespace + ">" + r.namespace)
		if got := informer.Store().Get("", r.namespace).Labels().Get("team"); got != team {
			t.Errorf("the label is %q, want %q", got, team)
		}
		testenv.Eventually(t, "a renewal", func() bool { return r.count(isRenewal) > renewals })
	}
	if health := r.healthSoFar(); len(health) != 1 {
		t.Errorf("health went through %v", health)
	}
}

func TestNamespaceDeletedBeforeItsWatchOpensIsNoticed(t *testing.T) {
	t.Parallel()
	r := newRig(t, server.Admin)
	fault, arrived, resume := testenv.Pause()
	r.proxy.Inject(testenv.On("watch", ""), fault)
	r.start(cluster.Source{Type: namespaces, Namespaces: []string{r.namespace}})
	<-arrived
	ref := testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: r.namespace}
	server.Delete(t, ref)
	finalized := server.Get(t, ref)
	delete(finalized.Object, "spec")
	_, err := server.Resource(t, ref).Update(t.Context(), finalized, metav1.UpdateOptions{}, "finalize")
	check(t, err)
	server.WaitGone(t, ref)
	resume()
	r.expectChanges(r.namespace + ">")
}

func TestMetadataOnlyAndItsFallbacksAgree(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		server.Patch(r.T, r.put("a", "1"), `{metadata: {labels: {team: x}}}`)
		source := r.source()
		source.Fields = keeping("metadata", "labels")
		read := func() []kube.Object {
			listed, err := r.client.List(r.Context(), source)
			check(r.T, err)
			informer := r.start(source)
			testenv.Eventually(r.T, "it is filled", func() bool { return informer.Err() == nil })
			informer.Stop()
			if stored := informer.Store().All(); !reflect.DeepEqual(stored, listed) {
				r.Errorf("stored %v, listed %v", stored, listed)
			}
			return listed
		}
		want := read()
		if len(want) != 1 || want[0]["kind"] != "ConfigMap" || want[0]["apiVersion"] != "v1" || want[0].Labels().Get("team") != "x" {
			r.Fatalf("read %v", want)
		}
		if r.count(func(req request) bool { return !strings.Contains(req.accept, "as=PartialObjectMetadata") }) > 0 {
			r.Error("whole objects were asked for")
		}
		r.proxy.Inject(testenv.On("", ""), func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			if strings.Contains(req.Header.Get("Accept"), "as=") {
				testenv.Answer(http.StatusNotAcceptable)(w, req, next)
			} else {
				next.ServeHTTP(w, req)
			}
		})
		if got := read(); !reflect.DeepEqual(got, want) {
			r.Errorf("from whole objects: %v, want %v", got, want)
		}
	})
}

func TestServerThatIgnoresStreamingIsListedAndLogged(t *testing.T) {
	t.Parallel()
	const added = `{"type":"ADDED","object":{"metadata":{"name":"ghost"}}}`
	for name, trickle := range map[string]string{"at rest": "", "additions": added, "changes": strings.Replace(added, "ADDED", "MODIFIED", 1)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, server.Admin)
			var log bytes.Buffer
			r.client.Log = slog.New(slog.NewTextHandler(&log, nil))
			r.put("a", "1")
			r.proxy.Inject(testenv.On("watch", "").First(1), func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
				for event := added; req.Context().Err() == nil; event = trickle {
					_, _ = io.WriteString(w, event)
					_ = http.NewResponseController(w).Flush()
					time.Sleep(200 * time.Millisecond)
				}
			})
			r.start(r.source())
			r.waitHealthy()
			r.expectStore("a1")
			if !strings.Contains(log.String(), "ignores sendInitialEvents") {
				t.Errorf("the log has %q", log.String())
			}
		})
	}
}

func TestNamespaceChangeIsSeenWhereItsWatchIsSilent(t *testing.T) {
	t.Parallel()
	r := newRig(t, server.Admin)
	r.proxy.Inject(func(req *testenv.Request) bool { return req.Path == "/version" }, reply(`{"gitVersion":"v1.29.4"}`))
	r.proxy.Inject(testenv.On("watch", ""), func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		req.URL.Path += "-absent"
		next.ServeHTTP(w, req)
	})
	r.start(cluster.Source{Type: namespaces, Namespaces: []string{r.namespace}})
	r.waitHealthy()
	testenv.Eventually(t, "the fetch that follows the watch", func() bool { return r.count(isNoRenewal) >= 3 })
	server.Patch(t, testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: r.namespace}, `{metadata: {labels: {team: a}}}`)
	r.expectChanges(r.namespace + ">" + r.namespace)
}

func TestStoreIsNeverAheadOfASlowHandler(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		var informer atomic.Pointer[Informer]
		var told atomic.Int64
		informer.Store(Start(r.Context(), r.client, r.source(), Handler{Changed: func(_, _ kube.Object) {
			time.Sleep(50 * time.Millisecond)
			if stored, changes := informer.Load().Store().Len(), told.Add(1); int64(stored) != changes {
				r.Errorf("the store holds %d objects during change %d", stored, changes)
			}
		}}))
		defer informer.Load().Stop()
		testenv.Eventually(r.T, "it is filled", func() bool { return informer.Load().Err() == nil })
		release := r.proxy.HoldWatches("")
		for _, name := range []string{"a", "b", "c", "d", "e"} {
			r.put(name, "1")
		}
		release()
		testenv.Eventually(r.T, "five changes", func() bool { return told.Load() == 5 })
	})
}

func TestFindAgreesWithAScanAcrossNamespaces(t *testing.T) {
	t.Parallel()
	r := newRig(t, server.Admin)
	source := r.source()
	source.Namespaces, source.Fields = append(source.Namespaces, server.Namespace(t, "other")), keeping("metadata", "labels")
	store := r.start(source).Store()
	r.waitHealthy()
	queries := []index.Query{{}, {Name: "a"}, {Namespace: r.namespace}, {Namespace: r.namespace, Name: "b"}}
	for _, text := range []string{"team=red", "team in (red,blue)", "team!=red"} {
		selector, err := labels.Parse(text)
		check(t, err)
		queries = append(queries, index.Query{Labels: selector}, index.Query{Labels: selector, Namespace: r.namespace})
	}
	for _, step := range [][3]string{{"a", "red", ">a"}, {"b", "blue", ">b"}, {"a", "green", "a>a"}} {
		for _, namespace := range source.Namespaces {
			server.Apply(t, namespace, `{apiVersion: v1, kind: ConfigMap, metadata: {name: `+step[0]+`, labels: {team: `+step[1]+`}}}`)
			r.expectChanges(step[2])
		}
		for _, query := range queries {
			query.Type = configMaps
			scanned := slices.DeleteFunc(store.All(), func(obj kube.Object) bool { return !query.Matches(obj) })
			if got, want := describeAll(store.Find(query)), describeAll(scanned); got != want {
				t.Errorf("%+v finds %q, and a scan %q", query, got, want)
			}
		}
	}
	if keys := store.Keys(configMaps); len(keys) != 4 || !slices.Contains(keys, kube.Key{Type: configMaps, Namespace: r.namespace, Name: "b"}) {
		t.Errorf("Keys = %v", keys)
	}
}

// Not parallel: it looks at the whole process.
func TestStopLeavesNoGoroutineAndNothingIsLogged(t *testing.T) {
	var logged atomic.Value
	klog.SetLogger(funcr.New(func(_, line string) { logged.Store(line) }, funcr.Options{}))
	defer klog.ClearLogger()
	for _, fault := range []testenv.Fault{testenv.Delay(0), testenv.Delay(time.Hour), testenv.Answer(http.StatusTooManyRequests), reply("")} {
		for _, streaming := range []bool{true, false} {
			r := newRig(t, server.Admin)
			r.streaming = streaming
			r.proxy.Inject(testenv.On("watch", ""), onRenewals(fault))
			informer := r.start(r.source())
			testenv.Eventually(t, "a renewal", func() bool {
				if streaming && informer.Err() == nil {
					r.put("a", testenv.UniqueName("v"))
					r.proxy.DropWatches("")
				}
				return r.count(isRenewal) > 0
			})
			informer.Stop()
			// A goroutine stays listed for an instant after its last statement.
			testenv.Eventually(t, "the goroutines have ended", func() bool {
				stacks := make([]byte, 1<<22)
				text := string(stacks[:runtime.Stack(stacks, true)])
				return !strings.Contains(text, "tools/cache") && !strings.Contains(text, "cluster/stream.go") && !strings.Contains(text, "cache/session.go")
			})
			testenv.Eventually(t, "the watch is closed", func() bool { return r.proxy.Watches("") == 0 })
		}
	}
	if line := logged.Load(); line != nil {
		t.Errorf("client-go logged %s", line)
	}
}
