package laptop

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

// cascadeRules delete whatever has the label, with the propagation that it names.
const cascadeRules = `rules:
  - name: background
    resource: [configmaps, services, persistentvolumeclaims, namespaces, customresourcedefinitions.apiextensions.k8s.io]
    match: {labelSelector: delete=Background}
    actions: [delete: {}]
  - {name: foreground, resource: configmaps, match: {labelSelector: delete=Foreground}, actions: [delete: {propagation: Foreground}]}
  - {name: unarchived, resource: persistentvolumeclaims, match: {labelSelector: delete=Unarchived}, actions: [delete: {archive: false}]}
  - {name: orphan, resource: configmaps, match: {labelSelector: delete=Orphan}, actions: [delete: {propagation: Orphan}]}`

// planter remembers what it has made.
type planter struct {
	*testing.T
	all []testenv.Ref
}

// make creates an object. metadata and fields are each the inside of a YAML flow map.
func (p *planter) make(apiVersion, kind, namespace, name, metadata, fields string, owners ...testenv.Ref) testenv.Ref {
	var references []string
	for _, o := range owners {
		references = append(references, fmt.Sprintf("{apiVersion: %s, kind: %s, name: %s, uid: %q}", o.APIVersion, o.Kind, o.Name, cluster.Get(p, o).GetUID()))
	}
	ref := cluster.Apply(p, namespace, fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, ownerReferences: [%s], %s}\n<<: {%s}",
		apiVersion, kind, name, strings.Join(references, ", "), metadata, fields))[0]
	p.all = append(p.all, ref)
	return ref
}

// boundClaim makes a claim and its volume. The controller manager can delete a volume only if it is a folder under /tmp.
func (p *planter) boundClaim(namespace, name, metadata, policy string) {
	folder, err := os.MkdirTemp("/tmp", "tend-volume-")
	testenv.Must(p, err)
	p.Cleanup(func() { _ = os.RemoveAll(folder) })
	volume := namespace + "-" + name
	p.make("v1", "PersistentVolume", "", volume, "", fmt.Sprintf(`spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi},
  persistentVolumeReclaimPolicy: %s, hostPath: {path: %s}, claimRef: {namespace: %s, name: %s}}`, policy, folder, namespace, name))
	claim := p.make("v1", "PersistentVolumeClaim", namespace, name, metadata,
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: "+volume+"}")
	cluster.WaitFor(p, claim, "it is bound", func(obj *unstructured.Unstructured) bool { return testenv.Field(obj, "status", "phase") == "Bound" })
}

func (p *planter) plant(namespace, doomed string) {
	const background = "labels: {delete: Background}"
	configMap := func(name, metadata string, owners ...testenv.Ref) testenv.Ref {
		return p.make("v1", "ConfigMap", namespace, name, metadata, "", owners...)
	}
	first, second, stays := configMap("a-first", background), configMap("a-second", background), configMap("stays", "")
	orphaning, foreground := configMap("a-orphaning", "labels: {delete: Orphan}"), configMap("a-foreground", "labels: {delete: Foreground}")
	configMap("grandchild", "", configMap("child", "annotations: {kubetend.io/ignore: 'true'}", first))
	configMap("of-both", "", first, second)
	configMap("of-one-that-stays", "", first, stays)
	configMap("orphaned", "", orphaning)
	configMap("of-foreground", "", foreground)
	configMap("spared-by-a-finalizer", "", configMap("orphans-its-own", "finalizers: [orphan]", second))
	p.make("v1", "Service", namespace, "web", background, "spec: {clusterIP: None}")
	p.make("v1", "Endpoints", namespace, "web", "", "")
	p.boundClaim(namespace, "deleted", "labels: {delete: Unarchived}", "Delete")
	p.boundClaim(namespace, "kept", background, "Delete")
	p.boundClaim(namespace, "retained", background, "Retain")

	home := testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: doomed}
	cluster.Patch(p, home, "metadata: {"+background+"}")
	p.make("v1", "Secret", doomed, "content", "", "")
	p.boundClaim(doomed, "deleted", "", "Delete")
	p.boundClaim(doomed, "retained", "", "Retain")
	p.make("rbac.authorization.k8s.io/v1", "ClusterRole", "", doomed, "", "", home)

	crd := cluster.InstallCRD(p, testenv.CRD{Group: "laptop.test", Kind: "Gadget"})
	cluster.Patch(p, crd, "metadata: {"+background+"}")
	p.make("laptop.test/v1", "Gadget", namespace, "gadget", "", "")
	p.all = append(p.all, home, crd)
}

func TestCascadeIsWhatKubernetesDeletes(t *testing.T) {
	p := &planter{T: t}
	namespace, doomed := cluster.Namespace(t, "owners"), cluster.Namespace(t, "doomed")
	p.plant(namespace, doomed)
	rules := testenv.TempFile(t, "rules.yaml", cascadeRules)
	plan := decoded[struct {
		Changes []struct {
			named
			Cascade []struct {
				named
				Protected, LosesData bool
			}
		}
		Notes []struct{ Message string }
	}](t, reader(t), "plan", "-f", rules, "--cascade")

	var foretold, protected, losingData []string
	for _, change := range plan.Changes {
		foretold = append(foretold, change.String())
		for _, c := range change.Cascade {
			foretold = append(foretold, c.String())
			if c.Protected {
				protected = append(protected, c.Name)
			}
			if c.LosesData {
				losingData = append(losingData, c.Name)
			}
		}
	}
	slices.Sort(foretold)
	slices.Sort(losingData)
	if !slices.Equal(protected, []string{"child"}) || !slices.Equal(losingData, []string{namespace + "-deleted"}) {
		t.Errorf("protected: %v; losing data: %v", protected, losingData)
	}
	if len(plan.Notes) != 1 || !strings.Contains(plan.Notes[0].Message, "there is no ConfigMap default/tend-state") {
		t.Errorf("want a note that the instance has no state, got %v", plan.Notes)
	}

	cluster.Admin.StartTend(t, "run", "-f", rules, "--leader-elect=false")
	difference := func() string {
		var gone []string
		for _, ref := range p.all {
			// The type of a Gadget goes with it, and its CRD goes last.
			if ref.Kind == "Gadget" && cluster.Find(t, p.all[len(p.all)-1]) == nil || ref.Kind != "Gadget" && cluster.Find(t, ref) == nil {
				gone = append(gone, ref.String())
			}
		}
		slices.Sort(gone)
		return cmp.Diff(foretold, gone)
	}
	var last string
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("(-foretold +gone):\n%s", last)
		}
	})
	agrees := func() bool { last = difference(); return last == "" }
	testenv.Eventually(t, "what was foretold has gone", agrees)
	testenv.Consistently(t, 2*time.Second, "nothing else goes", agrees)
}
