package soak

import (
	"math/rand/v2"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/test/soak/checker"
	"github.com/kubetend/tend/test/testenv"
)

// The faults in this file make something due whose removal would take a spared object along. Then they take the mark off.

// markLasts is how long tend is tempted.
const markLasts = 5 * time.Second

// mark is metadata that spares an object.
func mark(random *rand.Rand) fields {
	return pick(random, []fields{
		{"annotations": fields{checker.Ignore: "true"}},
		{"annotations": fields{checker.KeepUntil: in(time.Hour)}},
		{"annotations": fields{checker.Ignore: "yes"}},
		{"labels": fields{checker.Ignore: "true"}},
	})
}

func unmark() fields {
	return fields{"metadata": fields{"annotations": fields{checker.Ignore: nil, checker.KeepUntil: nil}, "labels": fields{checker.Ignore: nil}}}
}

func doom() fields { return fields{"metadata": fields{"labels": fields{checker.Doomed: "true"}}} }

// newSandbox makes a Namespace in which tend may list every type. A wider grant would undo the faults that revoke permissions.
func (c *campaign) newSandbox() checker.Key {
	key := checker.Key{Resource: checker.Namespaces, Name: c.createNamespace(workNamespace + "-sandbox-" + c.next()).Name}
	c.admin(func() { c.cluster.Grant(c.t, c.tend, key.Name, testenv.Allow("list,get", "*", "*")) })
	return key
}

func (c *campaign) patchNamespace(key checker.Key, patch fields) {
	c.insist(func() (err error) {
		if c.history.get(key) == nil {
			return errAbsent
		}
		c.admin(func() {
			_, err = c.cluster.Client.CoreV1().Namespaces().Patch(c.ctx, key.Name, types.MergePatchType, []byte(testenv.JSON(c.t, patch)), metav1.PatchOptions{})
		})
		return err
	})
}

// tempt leaves the mark on for a while. If tend deletes the container, it stays on until Kubernetes has followed suit.
func (c *campaign) tempt(container, marked checker.Key) {
	time.Sleep(markLasts)
	if current := c.history.get(container); current == nil || checker.Deleting(current) {
		within(time.Minute, func() bool { return c.history.get(marked) == nil })
	}
	c.insist(func() error { return c.set(c.ctx, marked, unmark()) })
}

// spareContent puts the mark on a type that a rule watches, or on one that none watches for deletes.
func (c *campaign) spareContent(random *rand.Rand) bool {
	sandbox := c.newSandbox()
	content := checker.Key{Resource: pick(random, []string{checker.ConfigMaps, checker.Volumes}), Namespace: sandbox.Name, Name: "kept"}
	laid := c.lay(content, mark(random), nil)
	c.patchNamespace(sandbox, doom())
	c.tempt(sandbox, content)
	return laid
}

func (c *campaign) spareNamespace(random *rand.Rand) bool {
	sandbox := c.newSandbox()
	ticket := checker.Key{Resource: checker.Tickets, Namespace: sandbox.Name, Name: "kept"}
	marked := within(testenv.Patience, func() bool { return c.history.get(sandbox) != nil })
	c.patchNamespace(sandbox, fields{"metadata": mark(random)})
	// The mark is judged from the cache, so it is due only once a delayed watch has caught up.
	laid := marked && c.lay(ticket, nil, fields{"note": "", "owner": "bait", "expires": in(2 * markLasts)})
	c.patchNamespace(sandbox, doom())
	time.Sleep(2*markLasts + mistakeLasts)
	c.patchNamespace(sandbox, unmark())
	return laid
}

// spareClaim writes the owner reference that the StatefulSet controller would.
func (c *campaign) spareClaim(random *rand.Rand) bool {
	set := inEstate(checker.StatefulSets, "db-"+c.next())
	claim := inEstate(checker.VolumeClaims, "data-"+set.Name+"-0")
	storage := fields{"accessModes": []any{"ReadWriteOnce"}, "resources": fields{"requests": fields{"storage": "1Gi"}}}
	spec := running(set, "none")
	spec["replicas"], spec["serviceName"] = int64(1), set.Name
	spec["persistentVolumeClaimRetentionPolicy"] = fields{"whenDeleted": "Delete"}
	spec["volumeClaimTemplates"] = []any{fields{"metadata": fields{"name": "data"}, "spec": storage}}
	if !c.lay(set, nil, spec) {
		return false
	}
	metadata := mark(random)
	section(metadata, "labels")["app"] = set.Name
	metadata["ownerReferences"] = []any{fields{
		"apiVersion": "apps/v1", "kind": "StatefulSet", "name": set.Name, "uid": string(c.history.get(set).GetUID()), "controller": true,
	}}
	laid := c.lay(claim, metadata, storage)
	c.insist(func() error { return c.set(c.ctx, set, doom()) })
	c.tempt(set, claim)
	return laid
}
