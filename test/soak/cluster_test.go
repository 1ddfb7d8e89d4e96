package soak

import (
	"math/rand/v2"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/soak/checker"
	"github.com/kubetend/tend/test/testenv"
)

const stateNamespace = checker.StateNamespace

// grant is a right that a fault may take away.
type grant struct {
	right   rbacv1.PolicyRule
	binding testenv.Ref
}

func (c *campaign) install() {
	t, cluster := c.t, c.cluster
	for _, name := range []string{stateNamespace, workNamespace, checker.Neighbourhood, checker.Estate} {
		c.createNamespace(name)
	}
	for resource := range kinds {
		if typeOf(resource).Group == checker.Group {
			c.installCRD(resource)
		}
	}
	c.serveBackups("retain")
	c.neighbour = cluster.Superuser(t, "neighbour")
	c.tend = cluster.User(t, "tend",
		testenv.Allow("list,watch", "apiextensions.k8s.io,apiregistration.k8s.io", "customresourcedefinitions,apiservices"),
		testenv.Allow("get,list,watch,patch,delete", "apps,"+backupGroup, "deployments,deployments/status,backups"),
		testenv.Allow("get,watch,create,delete", "batch", "jobs"),
		testenv.Allow("get,list,watch", "apps", "replicasets"),
		testenv.Allow("create", checker.Group, "seats,desks"),
		testenv.Allow("get,list,watch,delete", ",apps", "namespaces,statefulsets"),
		testenv.Allow("get,list,watch,patch", "", "persistentvolumeclaims,persistentvolumes"),
		testenv.Allow("create,patch", "", "events"))
	c.createNamespace(checker.Storage)
	cluster.Grant(t, c.tend, checker.Storage, testenv.Allow("delete", "", checker.VolumeClaims))
	c.archiveBinding = cluster.Grant(t, c.tend, stateNamespace, archiveRight)
	cluster.Grant(t, c.tend, stateNamespace, testenv.Allow("get,list,watch,create,update", ",coordination.k8s.io", "configmaps,leases"))
	for _, right := range []rbacv1.PolicyRule{
		testenv.Allow("get,list,watch", "", "pods,configmaps"),
		testenv.Allow("get,list,watch", checker.Group, "*"),
		testenv.Allow("patch", checker.Group, "*"),
		testenv.Allow("delete", ","+checker.Group, "configmaps,tickets,sessions,runs,volumes,claims,reports,seats,desks,previews"),
	} {
		c.grants = append(c.grants, grant{right, cluster.Grant(t, c.tend, "", right)})
	}
	cluster.Apply(t, "", denyPolicy)
	c.setRules(lastingRules(), tunnelRules)
	for _, set := range []*ruleSet{&c.desks, &c.accounts} {
		c.publish(set, set.text)
	}
}

// admin runs f while the API server is up. f must not write through c.writer.
func (c *campaign) admin(f func()) {
	c.pause.RLock()
	defer c.pause.RUnlock()
	f()
}

func (c *campaign) createNamespace(name string) (ref testenv.Ref) {
	c.admin(func() {
		ref = c.cluster.Apply(c.t, "", "{apiVersion: v1, kind: Namespace, metadata: {name: "+name+"}}")[0]
	})
	return ref
}

func (c *campaign) installCRD(resource string) {
	c.cluster.InstallCRD(c.t, testenv.CRD{Group: checker.Group, Kind: kinds[resource], Status: true})
}

func (c *campaign) restartAPIServer(*rand.Rand) bool {
	c.pause.Lock()
	defer c.pause.Unlock()
	defer c.stall()()
	c.awaitAudit()
	testenv.Must(c.t, c.cluster.RestartAPIServer())
	return true
}

const denyPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: deny-tend}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [soak.example.com], apiVersions: ["*"], operations: [UPDATE, DELETE], resources: ["*/*"]}]
  validations: [{expression: "request.userInfo.username != 'tend'"}]`

func (c *campaign) denyAdmission(*rand.Rand) bool {
	binding := c.cluster.Apply(c.t, "", `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: deny-tend}
spec: {policyName: deny-tend, validationActions: [Deny]}`)[0]
	defer c.cluster.Delete(c.t, binding)
	return felt(c.denied.Load)
}

func (c *campaign) revokePermissions(random *rand.Rand) bool {
	grant := &c.grants[random.IntN(len(c.grants))]
	c.cluster.Delete(c.t, grant.binding)
	c.drop() // An open watch is not authorized again.
	defer func() { grant.binding = c.cluster.Grant(c.t, c.tend, "", grant.right) }()
	return felt(c.forbidden.Load)
}

// deleteCRD deletes the type of a cleanup's subject or of its look-up, and installs it again.
func (c *campaign) deleteCRD(random *rand.Rand) bool {
	resource := pick(random, []string{checker.Databases, checker.Volumes})
	crd := checker.Key{Resource: checker.CRDs, Name: resource + "." + checker.Group}
	fired := c.duringCleanup(workNamespace, func() {
		c.cluster.Delete(c.t, testenv.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: crd.Name})
	})
	if !fired {
		return false
	}
	if !within(settleTime, func() bool { return c.history.get(crd) == nil }) {
		var held []checker.Violation
		for key := range c.history.present() {
			if key.Resource == resource {
				held = append(held, checker.Violation{Invariant: checker.Convergence, Key: key, At: time.Now(), Message: "it holds up the deletion of its CRD"})
			}
		}
		c.report(held)
		c.t.Fatalf("%s was not deleted within %s", crd.Name, settleTime)
	}
	time.Sleep(time.Second)
	c.installCRD(resource)
	return true
}

// deleteNamespace does not wait: settle finds whatever is left in it.
func (c *campaign) deleteNamespace(*rand.Rand) bool {
	namespace := c.createNamespace(workNamespace + "-" + c.next())
	return c.duringCleanup(namespace.Name, func() { c.admin(func() { c.cluster.Delete(c.t, namespace) }) })
}

// restoreNamespaces does what an administrator must when Kubernetes removes a namespace without
// its contents, as it can while discovery lacks their type: nobody can write to them until it is back.
func (c *campaign) restoreNamespaces() {
	world, namespaces := c.history.present(), c.cluster.Client.CoreV1().Namespaces()
	for key := range world {
		if !strings.HasPrefix(key.Namespace, workNamespace+"-") || world[checker.Key{Resource: checker.Namespaces, Name: key.Namespace}] != nil {
			continue
		}
		c.admin(func() {
			made, err := namespaces.Create(c.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: key.Namespace}}, metav1.CreateOptions{})
			if err == nil { // The checker puts a delete that names no object down to tend.
				err = namespaces.Delete(c.ctx, key.Namespace, *metav1.NewPreconditionDeleteOptions(string(made.UID)))
			}
			c.t.Logf("%s: %s has outlived its namespace, which is made and deleted again (error: %v)", clock(time.Now()), key, err)
		})
		return
	}
}
