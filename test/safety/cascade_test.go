package safety

import (
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

func TestANamespaceAndACRDWaitForWhatIsSparedInThem(t *testing.T) {
	s := newSite(t, "[{name: sweep, resource: [namespaces, crd], match: {labelSelector: sweep=$NS}, actions: [delete: {}]}]")
	crd := cluster.InstallCRD(t, testenv.CRD{Group: "safety.test", Kind: "Record"})
	kept := s.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS-kept}}")
	copied := s.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS-copied}}")
	cluster.Apply(t, kept.Name, "{apiVersion: safety.test/v1, kind: Record, metadata: {name: evidence, annotations: {kubetend.io/keep-until: '2999-01-01'}}}")

	// The ReplicaSet keeps its copy of an annotation that the Deployment has lost.
	web := s.deployment()
	moved := cluster.Get(t, web)
	web = cluster.Apply(t, copied.Name, testenv.JSON(t, map[string]any{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": map[string]any{"name": "web"}, "spec": moved.Object["spec"]}))[0]
	s.roll(web, "-n $NS-copied annotate deploy web kubetend.io/ignore=true", "-n $NS-copied annotate deploy web kubetend.io/ignore-")

	s.kubectl("label namespace $NS-kept $NS-copied sweep=$NS")
	s.kubectl("label crd " + crd.Name + " sweep=$NS")
	tend := s.run()
	cluster.WaitGone(t, web)
	s.holds(kept, "it would take along Record $NS-kept/evidence")
	s.holds(crd, "it would take along Record $NS-kept/evidence")

	tend.Kill()
	s.kubectl("-n $NS-kept annotate records.safety.test evidence kubetend.io/keep-until-")
	s.run()
	cluster.WaitGone(t, crd)
}

func TestACustomObjectWaitsForItsSparedClaimAndItsCRDForItsSparedNamespace(t *testing.T) {
	crd := cluster.InstallCRD(t, testenv.CRD{Group: "owners.test", Kind: "Database"})
	s := newSite(t, "[{name: sweep, resource: [databases.owners.test, crd], match: {labelSelector: sweep=$NS}, actions: [delete: {}]}]")
	database := s.apply("{apiVersion: owners.test/v1, kind: Database, metadata: {name: shop, labels: {sweep: $NS}}}")
	s.apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {kubetend.io/ignore: "true"},
	  ownerReferences: [{apiVersion: owners.test/v1, kind: Database, name: shop, uid: ` + string(cluster.Get(t, database).GetUID()) + `}]},
	  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	s.run()
	s.holds(database, "it would take along PersistentVolumeClaim $NS/data")
	s.kubectl("annotate namespace $NS kubetend.io/ignore=true")
	s.kubectl("label crd " + crd.Name + " sweep=$NS")
	s.holds(crd, "it would take along objects in Namespace $NS")
}

func TestNothingIsDeletedInAnIgnoredNamespace(t *testing.T) {
	s := newSite(t, "[{name: sweep, resource: configmaps, match: {labelSelector: sweep=$NS}, actions: [delete: {}]}]")
	s.kubectl("annotate namespace $NS kubetend.io/ignore=true")
	notes := s.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: notes, labels: {sweep: $NS}}}")
	s.run()
	s.holds(notes, "it is in Namespace $NS, where kubetend.io/ignore holds it")
	s.kubectl("annotate namespace $NS kubetend.io/ignore-")
	cluster.WaitGone(t, notes)
}
