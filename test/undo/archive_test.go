package undo

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/testenv"
)

// noise is text that takes this many bytes when compressed.
func noise(size int) string {
	random := make([]byte, size)
	_, _ = rand.Read(random)
	return base64.StdEncoding.EncodeToString(random)
}

func TestArchiveThatCannotBeWrittenDeletesNothing(t *testing.T) {
	for name, fault := range map[string]struct {
		match testenv.Match
		fault testenv.Fault
	}{
		"forbidden":   {testenv.On("", "secrets"), testenv.Answer(http.StatusForbidden)},
		"failing":     {testenv.On("create,update", "secrets"), testenv.Answer(http.StatusInternalServerError)},
		"reply lost":  {testenv.On("create,update", "secrets"), testenv.LoseReply()},
		"cannot read": {testenv.On("get", "configmaps").Named("a"), testenv.Answer(http.StatusForbidden)},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			mend := s.proxy.Inject(fault.match, fault.fault)
			ref := s.configMap("a", "precious")
			s.start(doomed("archive: 1d"))
			s.waitStatus("not deleted, since no copy can be")
			s.spared(ref)
			mend()
			s.restores(ref, "precious")
		})
	}
}

func TestKilledAtAnyPointLosesNoObject(t *testing.T) {
	for name, match := range map[string]testenv.Match{
		"reading":  testenv.On("get", "configmaps").Named("a"),
		"storing":  testenv.On("create", "secrets"),
		"deleting": testenv.On("delete", "configmaps"),
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			pause, arrived, resume := testenv.Pause()
			s.proxy.Inject(match.First(1), pause)
			ref := s.configMap("a", "precious")
			tend := s.start(doomed("archive: 1d"))
			s.await(arrived)
			s.spared(ref)
			tend.Kill()
			resume()
			if name == "deleting" && len(s.archive()) == 0 {
				t.Fatal("the delete was sent before the copy was stored")
			}
			s.start(doomed("archive: 1d"))
			s.restores(ref, "precious")
		})
	}
}

func TestCopyIsOfTheVersionThatIsDeleted(t *testing.T) {
	s := newScene(t)
	pause, arrived, resume := testenv.Pause()
	s.proxy.Inject(testenv.On("create", "secrets").First(1), pause)
	ref := s.configMap("a", "old")
	s.start(doomed("archive: 1d"))
	s.await(arrived)
	cluster.Patch(t, ref, "data: {key: new}")
	resume()
	s.restores(ref, "new")
}

func TestUserThatAppearsDuringTheCopyPreventsTheDelete(t *testing.T) {
	s := newScene(t)
	pause, arrived, resume := testenv.Pause()
	s.proxy.Inject(testenv.On("create", "secrets").First(1), pause)
	tend := s.start(`[{name: idle, resource: namespaces, related: {maps: {resource: configmaps}}, when: size(related.maps) == 0, actions: [delete: {archive: 1d}]}]`)
	s.await(arrived)
	s.proxy.HoldWatches("configmaps")
	s.configMap("a", "")
	resume()
	tend.WaitLog(t, "does not confirm")
	s.spared(testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: s.namespace})
}

func TestFullArchiveHoldsDeletesUntilThereIsRoom(t *testing.T) {
	s := newScene(t)
	tend := s.start(doomed("archive: 1d"), "--archive-budget=16Ki")
	cluster.WaitGone(t, s.configMap("first", noise(10_000)))
	value := noise(10_000)
	second := s.configMap("second", value)
	s.waitStatus("the archive is full")
	s.spared(second)
	if full, used, budget := tend.Metric(t, "tend_archive_full"), tend.Metric(t, "tend_archive_bytes"), tend.Metric(t, "tend_archive_budget_bytes"); full != 1 || used < 10_000 || used > budget || budget != 16<<10 {
		t.Errorf("the metrics say full %v, with %v of %v", full, used, budget)
	}
	cluster.WaitGone(t, s.configMap("small", "fits"))

	testenv.Must(t, cluster.Client.CoreV1().Secrets(s.home).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	s.restores(second, value)
	testenv.Eventually(t, "the archive is not full", func() bool { return tend.Metric(t, "tend_archive_full") == 0 })
}

func TestCorruptCopyIsMadeAgainBeforeTheDelete(t *testing.T) {
	s := newScene(t)
	allow := s.proxy.Inject(testenv.On("delete", "configmaps"), testenv.Answer(http.StatusForbidden))
	ref := s.configMap("a", "precious")
	tend := s.start(doomed("archive: 1d"))
	tend.WaitLog(t, "rule failed")
	spoilt := s.archive()[0]
	for _, data := range spoilt.Data {
		data[len(data)/2] ^= 0xff
	}
	_, err := cluster.Client.CoreV1().Secrets(s.home).Update(t.Context(), &spoilt, metav1.UpdateOptions{})
	testenv.Must(t, err)
	if result := s.tend("restore", "configmap/a"); result.Status != 1 {
		t.Errorf("a corrupt copy gave %+v", result)
	} else {
		s.says(result.Stderr, "is corrupt")
	}
	testenv.Eventually(t, "there is a second copy", func() bool { return len(s.archive()) == 2 })
	allow()
	s.restores(ref, "precious")
}

func TestCopyOverOneMiBIsSplit(t *testing.T) {
	s := newScene(t)
	value := noise(700_000)
	refs := []testenv.Ref{s.configMap("a", value), s.configMap("b", noise(700_000))}
	tend := s.start("[{name: all, resource: namespaces, match: {labelSelector: '!kept'}, actions: [delete: {archive: 1d}]}]")
	cluster.WaitGone(t, testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: s.namespace})
	tend.Terminate(t)
	if parts := len(s.archive()); parts < 2 {
		t.Errorf("the copy is in %d Secrets", parts)
	}
	s.tend("restore", "namespace/"+s.namespace).OK(t)
	if cluster.Get(t, refs[1]); testenv.Field(cluster.Get(t, refs[0]), "data", "key") != value {
		t.Error("the value has changed")
	}
}

func TestCleanupArchivesItsTargetsAtTheRateOfTheLimit(t *testing.T) {
	s := newScene(t)
	parent := cluster.Apply(t, s.namespace, "{apiVersion: v1, kind: Secret, metadata: {name: parent, finalizers: [undo.test/hold]}}")[0]
	refs := []testenv.Ref{s.configMap("a", "a"), s.configMap("b", "b"), s.configMap("c", "c")}
	cluster.Delete(t, parent)
	tend := s.start(`[{name: teardown, resource: secrets, related: {maps: {resource: configmaps}}, limit: {deletes: 2, per: 1s},
  actions: [cleanup: {finalizer: undo.test/hold, steps: [delete: {target: maps, archive: 1d}]}]}]`)
	cluster.WaitGone(t, parent)
	tend.Terminate(t)
	for _, ref := range refs {
		s.restores(ref, ref.Name)
	}
}

func TestExpiredCopiesGo(t *testing.T) {
	s := newScene(t)
	tend := s.start(doomed("archive: 8s"))
	cluster.WaitGone(t, s.configMap("a", ""))
	tend.Kill()
	if stored := s.archive(); len(stored) == 0 || stored[0].Annotations["kubetend.io/ignore"] != "true" {
		t.Fatalf("the archive is %v", stored)
	}
	s.start(doomed("archive: 8s"))
	testenv.Eventually(t, "the copy is gone", func() bool { return len(s.archive()) == 0 })
}

func TestManyDeletesShareFewWrites(t *testing.T) {
	s := newScene(t)
	const count = 300
	var last testenv.Ref
	for i := range count {
		last = s.configMap(fmt.Sprint("map-", i), fmt.Sprint(i))
	}
	var writes, reads atomic.Int64
	s.proxy.Inject(func(r *testenv.Request) bool {
		if r.Namespace == s.home && r.Name != "tend-state" && (r.Verb == "create" || r.Verb == "update") {
			writes.Add(1)
		}
		if r.Namespace == s.namespace && r.Verb == "get" {
			reads.Add(1)
		}
		return false
	}, nil)
	tend := s.start(doomed("archive: 1d"))
	last.Name = ""
	testenv.Eventually(t, "all are deleted", func() bool { return len(tend.Logs(`"msg":"change"`)) == count })
	tend.Terminate(t)
	if secrets, receipts := len(s.archive()), len(s.history()); secrets != 1 || receipts != count || writes.Load() > count/10 {
		t.Errorf("%d deletes left %d Secrets and %d receipts, in %d writes", count, secrets, receipts, writes.Load())
	}
	if reads.Load() > count/2 {
		t.Errorf("%d of %d objects were fetched one by one", reads.Load(), count)
	}
	s.says(s.tend("restore", "--rule=doomed", "--since=1h").OK(t), fmt.Sprintf("Restored %d objects", count))
	if got := len(cluster.List(t, last)); got != count {
		t.Errorf("%d came back", got)
	}
}
