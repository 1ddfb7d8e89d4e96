package undo

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

// disk is a volume with real bytes, which kube-controller-manager destroys under the policy Delete.
type disk struct {
	*scene
	volume, claim testenv.Ref
	file          string
}

// disk makes a volume that waits for the claim of this name.
func (s *scene) disk(claim string) disk {
	// The controller deletes no folder elsewhere.
	folder, err := os.MkdirTemp("/tmp", "tend-volume-")
	testenv.Must(s, err)
	s.Cleanup(func() { _ = os.RemoveAll(folder) })
	d := disk{scene: s, claim: s.ref("v1", "PersistentVolumeClaim", claim), file: filepath.Join(folder, "data")}
	testenv.Must(s, os.WriteFile(d.file, []byte(claim), 0o600))
	d.volume = cluster.Apply(s, "", fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume,
  metadata: {name: %s-%s, labels: {scene: %[1]s}, annotations: {pv.kubernetes.io/provisioned-by: kubernetes.io/host-path}},
  spec: {storageClassName: disk, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], persistentVolumeReclaimPolicy: Delete,
    hostPath: {path: %[3]s}, claimRef: {namespace: %[1]s, name: %[2]s}}}`, s.namespace, claim, folder))[0]
	return d
}

const claimSpec = "{storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"

func (s *scene) boundDisk(claim string) disk {
	d := s.disk(claim)
	cluster.Apply(s, s.namespace, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: "+claim+"}, spec: "+claimSpec+"}")
	d.waitBound()
	return d
}

func inPhase(phase string) func(*unstructured.Unstructured) bool {
	return func(obj *unstructured.Unstructured) bool { return testenv.Field(obj, "status", "phase") == phase }
}

func (d disk) waitBound() {
	d.Helper()
	cluster.WaitFor(d, d.claim, "is bound", inPhase("Bound"))
}

func (d disk) hasData() bool {
	text, err := os.ReadFile(d.file)
	return err == nil && string(text) == d.claim.Name
}

func (d disk) policy() any {
	return testenv.Field(cluster.Get(d, d.volume), "spec", "persistentVolumeReclaimPolicy")
}

func (d disk) waitKept() {
	d.Helper()
	cluster.WaitFor(d, d.volume, "is released", inPhase("Released"))
	if !d.hasData() || d.policy() != "Retain" {
		d.Fatalf("%s is not kept", d.volume)
	}
}

func (d disk) staysKept() {
	d.Helper()
	testenv.Consistently(d, quiet, d.volume.String()+" is kept", func() bool { return d.hasData() && d.policy() == "Retain" })
}

func (d disk) waitFreed() {
	d.Helper()
	cluster.WaitGone(d, d.volume)
	if d.hasData() {
		d.Errorf("the data of %s is still there", d.volume)
	}
}

func (d disk) wantAsBefore() {
	d.Helper()
	volume, claim := cluster.Get(d, d.volume), cluster.Get(d, d.claim)
	if !d.hasData() || d.policy() != "Delete" || testenv.Field(volume, "spec", "claimRef", "uid") != string(claim.GetUID()) ||
		strings.Contains(fmt.Sprint(volume.GetLabels(), volume.GetAnnotations()), "kubetend.io") {
		d.Errorf("the volume has data: %t, and is %s", d.hasData(), testenv.JSON(d, volume))
	}
}

func (d disk) comesBack() {
	d.Helper()
	cluster.WaitGone(d, d.claim)
	d.waitKept()
	d.says(d.tend("restore", "pvc/"+d.claim.Name).OK(d), "with its data")
	d.waitBound()
	d.wantAsBefore()
}

func claims(options string) string {
	return "[{name: claims, resource: pvc, match: {namespaces: [SCENE]}, actions: [delete: {" + options + "}]}]"
}

func TestClaimKeepsItsDataUnlessTheRuleSaysOtherwise(t *testing.T) {
	s := newScene(t)
	deleted, unwanted, copied, pruned := s.boundDisk("deleted"), s.boundDisk("unwanted"), s.boundDisk("copied"), s.disk("pruned")
	parent := s.configMap("parent", "wanted")
	const rules = `
  - {name: default, resource: pvc, match: {namespaces: [SCENE], names: [deleted, pending]}, actions: [delete: {}]}
  - {name: unwanted, resource: pvc, match: {namespaces: [SCENE], names: [unwanted]}, actions: [delete: {archive: false}]}
  - {name: copied, resource: pvc, match: {namespaces: [SCENE], names: [copied]}, actions: [delete: {archive: {keepFor: 1d, volumes: false}}]}
  - {name: released, resource: pv, match: {labelSelector: scene=SCENE}, when: "object.spec.persistentVolumeReclaimPolicy == 'Retain'", actions: [delete: {}]}
  - name: children
    resource: configmaps
    match: {namespaces: [SCENE], names: [parent]}
    actions:
      - when: object.data.key == 'wanted'
        apply: {prune: true, object: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pruned}, spec: ` + claimSpec + `}}
`
	pending := cluster.Apply(t, s.namespace, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pending}, spec: "+claimSpec+"}")[0]
	plan := s.tend("plan", "--cascade", "-f", testenv.TempFile(t, "rules.yaml", "rules: "+strings.ReplaceAll(rules, "SCENE", s.namespace))).OK(t)
	s.says(plan, "(keeps the volume "+deleted.volume.Name+" for 1h)", "takes "+unwanted.volume.String()+" (loses data)")
	if strings.Contains(plan, "takes "+deleted.volume.String()) {
		t.Errorf("the plan loses a volume that is kept:\n%s", plan)
	}

	tend := s.startEverywhere(rules)
	unwanted.waitFreed()
	copied.waitFreed()
	pruned.waitBound()
	cluster.Patch(t, parent, "data: {key: unwanted}")
	cluster.WaitGone(t, pending, deleted.claim, pruned.claim)
	s.waitStatus("2 volumes (2Gi)")
	if count, size := tend.Metric(t, "tend_retained_volumes"), tend.Metric(t, "tend_retained_volume_bytes"); count != 2 || size != 2<<30 {
		t.Errorf("the metrics count %v volumes of %v bytes", count, size)
	}
	tend.Terminate(t)
	if receipts := s.history("pvc/deleted"); len(receipts) != 1 || len(receipts[0].Volumes) != 1 || time.Until(receipts[0].Volumes[0].Until).Round(time.Hour) != time.Hour ||
		time.Until(receipts[0].KeptUntil).Round(time.Hour) != time.Hour || s.history("pvc/pending")[0].Archived {
		t.Errorf("the history is %+v", s.history())
	}
	s.says(s.tend("history").OK(t), "volume "+deleted.volume.Name+" of "+s.namespace+"/deleted kept until")
	deleted.comesBack()
	pruned.comesBack()
	s.says(s.tend("restore", "pvc/copied").OK(t), "empty "+copied.claim.String())
}

func TestStatefulSetComesBackWithItsClaim(t *testing.T) {
	s := newScene(t)
	d := s.disk("data-db-0")
	set := cluster.Apply(t, s.namespace, strings.Split(application, "---")[1])[0]
	d.waitBound()
	cluster.WaitFor(t, d.claim, "is owned", func(obj *unstructured.Unstructured) bool { return len(obj.GetOwnerReferences()) > 0 })
	s.startEverywhere("[{name: sets, resource: sts, match: {namespaces: [SCENE]}, actions: [delete: {}]}]")
	cluster.WaitGone(t, set, d.claim)
	d.waitKept()

	// Someone who may not bind the volume gets neither an empty claim nor a StatefulSet that would make one.
	user := cluster.User(t, s.home)
	cluster.Grant(t, user, s.namespace, testenv.Allow("*", "*", "*"))
	cluster.Grant(t, user, s.home, testenv.Allow("list", "", "secrets"))
	result := user.Tend(t, "restore", "sts/db", "--instance", s.instance, "--state-namespace", s.home)
	if result.Status != 1 || cluster.Find(t, d.claim) != nil || cluster.Find(t, set) != nil {
		t.Fatalf("a restore without the volume gave %+v", result)
	}

	// The next restore is killed between the claim and its volume.
	proxy := testenv.NewProxy(t, cluster.Admin)
	pause, arrived, resume := testenv.Pause()
	defer resume()
	reserving := testenv.On("patch", "persistentvolumes").First(1)
	proxy.Inject(func(r *testenv.Request) bool { return testenv.On("patch", "persistentvolumes")(r) && !reserving(r) }, pause)
	killed, err := testenv.Launch(proxy.User.Command(testenv.Binary(t), "restore", "sts/db", "--instance", s.instance, "--state-namespace", s.home))
	testenv.Must(t, err)
	defer killed.Kill()
	s.await(arrived)
	killed.Kill()
	s.tend("restore", "sts/db").OK(t)
	d.waitBound()
	d.wantAsBefore()
	s.waitForPods(map[string]int{"db": 1})
}

func TestKilledAtAnyPointLosesNoVolume(t *testing.T) {
	for name, match := range map[string]testenv.Match{
		"retaining": testenv.On("patch", "persistentvolumes"),
		"storing":   testenv.On("create", "secrets"),
		"deleting":  testenv.On("delete", "persistentvolumeclaims"),
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			pause, arrived, resume := testenv.Pause()
			s.proxy.Inject(match.First(1), pause)
			d := s.boundDisk("data")
			tend := s.startEverywhere(claims(""))
			s.await(arrived)
			tend.Kill()
			resume()
			s.startEverywhere(claims(""))
			d.comesBack()
		})
	}
}

func TestClaimStaysWhileItsVolumeCannotBeRetained(t *testing.T) {
	s := newScene(t)
	mend := s.proxy.Inject(testenv.On("patch", "persistentvolumes"), testenv.Answer(http.StatusForbidden))
	d := s.boundDisk("data")
	s.startEverywhere(claims(""))
	s.waitStatus("keeping the volume " + d.volume.Name)
	s.spared(d.claim)
	mend()
	d.comesBack()
}

func TestVolumeIsFreedWhateverBecomesOfItsRule(t *testing.T) {
	s := newScene(t)
	freed, taken, stays := s.boundDisk("freed"), s.boundDisk("taken"), s.boundDisk("stays")
	s.proxy.Inject(testenv.On("delete", "persistentvolumeclaims").Named("stays"), testenv.Answer(http.StatusForbidden))
	for _, d := range []disk{freed, taken} {
		cluster.Patch(t, d.volume, "metadata: {annotations: {kubetend.io/ignore: 'true'}}")
	}
	tend := s.startEverywhere(claims("archive: 3s"))
	freed.waitKept()
	taken.waitKept()
	tend.WaitLog(t, "rule failed", "/stays")
	time.Sleep(4 * time.Second)
	freed.staysKept()
	s.says(s.tend("restore", "pvc/freed", "--dry-run").OK(t), "with its data")
	tend.Kill()
	cluster.Delete(t, testenv.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: s.home, Name: s.instance + "-state"})
	cluster.Patch(t, taken.volume, "{metadata: {annotations: {kubetend.io/ignore: null}}, spec: {claimRef: {uid: null}}}")

	tend = s.startEverywhere("[]")
	cluster.WaitFor(t, taken.volume, "has no note", func(obj *unstructured.Unstructured) bool { return obj.GetAnnotations()["kubetend.io/retained"] == "" })
	testenv.Eventually(t, "the claim that stays has its policy", func() bool { return stays.policy() == "Delete" })
	stays.wantAsBefore()
	s.waitStatus(freed.volume.Name + " is kept past its time")
	s.tend("pause").OK(t)
	cluster.Patch(t, freed.volume, "metadata: {annotations: {kubetend.io/ignore: null}}")
	freed.staysKept()
	tend.Terminate(t)

	tend = s.startEverywhere("[]", "--dry-run")
	testenv.Eventually(t, "a dry run counts the volume", func() bool { return tend.Metric(t, "tend_retained_volumes") == 1 })
	tend.Terminate(t)
	s.startEverywhere("[]")
	freed.staysKept()
	s.tend("resume").OK(t)
	freed.waitFreed()
	taken.staysKept()
}

func TestVolumesOutlastAnUninstallUntilTheyAreReleased(t *testing.T) {
	s := newScene(t)
	d := s.boundDisk("data")
	tend := s.startEverywhere(claims(""))
	d.waitKept()
	next := func(rules string, flags ...string) testenv.Result {
		file := testenv.TempFile(t, "next.yaml", "rules: "+strings.ReplaceAll(rules, "SCENE", s.namespace))
		return s.tend(append([]string{"release", "--keep-rules", file}, flags...)...)
	}
	next(claims("archive: 1d")).OK(t)
	for _, refused := range []testenv.Result{next("[]"), next(claims("archive: false")), next(claims(""), "-n", s.namespace)} {
		s.says(refused.Stderr, "1 volume (1Gi)")
		if refused.Status != 1 {
			t.Errorf("an upgrade that strands a volume gave %+v", refused)
		}
	}
	tend.Terminate(t)
	s.says(s.tend("release", "--stop=tend").Stderr, "1 volume (1Gi)", "release --volumes")
	s.says(s.tend("release", "--volumes", "--dry-run").OK(t), "would free "+d.volume.String())
	d.staysKept()
	s.tend("release", "--volumes").OK(t)
	d.waitFreed()
	s.tend("release", "--volumes").OK(t)
	if receipts := s.history("pv/" + d.volume.Name); len(receipts) != 1 || receipts[0].Action != "free" {
		t.Errorf("the history is %+v", s.history())
	}
	s.instance = "mistyped"
	if result := s.tend("release", "--volumes"); result.Status != 1 {
		t.Errorf("an instance that does not exist gave %+v", result)
	}
}

func TestCustomObjectComesBackWithItsClaims(t *testing.T) {
	s := newScene(t)
	cluster.InstallCRD(t, testenv.CRD{Group: "stores.undo.test", Kind: "Store"})
	store := cluster.Apply(t, s.namespace, "{apiVersion: stores.undo.test/v1, kind: Store, metadata: {name: a}}")[0]
	owned, pruned := s.boundDisk("owned"), s.disk("pruned")
	cluster.Patch(t, owned.claim, fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: stores.undo.test/v1, kind: Store, name: a, uid: %q}]}", cluster.Get(t, store).GetUID()))
	tend := s.startEverywhere(`
  - {name: expired, resource: stores.stores.undo.test, match: {labelSelector: expired}, actions: [delete: {archive: 7d}]}
  - name: children
    resource: stores.stores.undo.test
    actions:
      - addFinalizer: undo.test/children
      - apply: {prune: true, object: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pruned}, spec: ` + claimSpec + `}}
      - cleanup: {}
`)
	pruned.waitBound()
	first := string(cluster.Get(t, pruned.claim).GetUID())
	cluster.Patch(t, store, "metadata: {labels: {expired: now}}")
	cluster.WaitGone(t, store, owned.claim, pruned.claim)
	owned.waitKept()
	pruned.waitKept()
	s.says(s.tend("restore", "stores.stores.undo.test/a").OK(t), "restored "+owned.claim.String(), "restored "+pruned.claim.String())
	for _, d := range []disk{owned, pruned} {
		d.waitBound()
		d.wantAsBefore()
	}

	// The second time, only the later copy of the claim has the volume.
	cluster.Patch(t, store, "metadata: {annotations: {kubetend.io/keep-until: null}}")
	cluster.WaitGone(t, store, pruned.claim)
	tend.Terminate(t)
	receipts := s.history("pvc/pruned")
	if len(receipts) != 2 || time.Until(receipts[0].Volumes[0].Until).Round(time.Hour) != 7*24*time.Hour {
		t.Fatalf("the history is %+v", receipts)
	}
	s.says(s.tend("restore", "pvc/pruned").Stderr, ", has its data")
	s.says(s.tend("restore", "--uid", first).Stdout, "failed "+pruned.claim.String(), "--uid "+receipts[1].UID)
}

func TestParentComesBackWithItsDataAndItsPassword(t *testing.T) {
	s := newScene(t)
	cluster.InstallCRD(t, testenv.CRD{Group: "shops.undo.test", Kind: "Shop"})
	shop := func(name string) testenv.Ref {
		return cluster.Apply(t, s.namespace, "{apiVersion: shops.undo.test/v1, kind: Shop, metadata: {name: "+name+"}}")[0]
	}
	password := func(name string) any {
		secret := s.ref("v1", "Secret", name)
		testenv.Eventually(t, secret.String()+" exists", func() bool { return cluster.Find(t, secret) != nil })
		return testenv.Field(cluster.Get(t, secret), "data", "password")
	}
	plain, strict, open, d := shop("plain"), shop("strict"), shop("open"), s.disk("data-db-0")
	operators := cluster.Apply(t, s.namespace, fmt.Sprintf(`{apiVersion: v1, kind: Secret, stringData: {password: a},
  metadata: {name: operators, ownerReferences: [{apiVersion: shops.undo.test/v1, kind: Shop, name: open, uid: %q}]}}`, cluster.Get(t, open).GetUID()))[0]
	s.startEverywhere(`
  - {name: plain, resource: shops.shops.undo.test, match: {names: [plain], labelSelector: expired}, actions: [delete: {}]}
  - {name: strict, resource: shops.shops.undo.test, match: {names: [strict], labelSelector: expired}, actions: [delete: {archive: {keepFor: 1d, secrets: false}}]}
  - {name: open, resource: shops.shops.undo.test, match: {names: [open], labelSelector: expired}, actions: [delete: {archive: {keepFor: 1d, secrets: true}}]}
  - {name: previews, resource: namespaces, match: {labelSelector: expired=SCENE}, actions: [delete: {}]}
  - name: shops
    resource: shops.shops.undo.test
    actions:
      - create: {owned: true, object: {apiVersion: v1, kind: Secret, metadata: {name: "${object.metadata.name}"}, stringData: {password: "${random(32)}"}}}
      - when: object.metadata.name == 'plain'
        apply: {owned: true, object: ` + strings.TrimSpace(strings.ReplaceAll(strings.Split(application, "---")[1], "\n", "")) + `}
`)
	d.waitBound()
	cluster.WaitFor(t, d.claim, "is owned", func(obj *unstructured.Unstructured) bool { return len(obj.GetOwnerReferences()) > 0 })
	first, _, _ := password("plain"), password("strict"), password("open")
	for _, ref := range []testenv.Ref{plain, strict, open} {
		cluster.Patch(t, ref, "metadata: {labels: {expired: now}}")
	}
	cluster.WaitGone(t, plain, strict, open, d.claim, operators, s.ref("v1", "Secret", "plain"), s.ref("v1", "Secret", "strict"), s.ref("v1", "Secret", "open"))
	comesBack := func(name string) {
		d.waitKept()
		s.says(s.tend("restore", name).OK(t), "with its data", "restored Secret "+s.namespace+"/plain")
		d.waitBound()
		d.wantAsBefore()
		owners := cluster.Get(t, s.ref("v1", "Secret", "plain")).GetOwnerReferences()
		if password("plain") != first || len(owners) != 1 || owners[0].UID != cluster.Get(t, plain).GetUID() {
			t.Errorf("after the restore of %s the password has changed, or its owners are %v", name, owners)
		}
	}
	comesBack("shops.shops.undo.test/plain")
	s.says(s.tend("restore", "shops.shops.undo.test/open").OK(t), "restored "+operators.String())
	if result := s.tend("restore", "shops.shops.undo.test/strict"); result.Status != 1 || !strings.Contains(result.Stdout, "lost Secret "+s.namespace+"/strict") {
		t.Errorf("a restore without the password gave %+v", result)
	}

	// A Namespace's default copy has the generated Secrets, and no other.
	for _, ref := range []testenv.Ref{plain, strict, open} {
		cluster.Patch(t, ref, "metadata: {labels: {expired: null}, annotations: {kubetend.io/keep-until: null}}")
	}
	namespace := testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: s.namespace}
	cluster.Patch(t, namespace, "metadata: {labels: {expired: "+s.namespace+"}}")
	cluster.WaitGone(t, namespace)
	comesBack("ns/" + s.namespace)
	if cluster.Find(t, operators) != nil {
		t.Error("a Secret that no rule had generated was stored")
	}
}
