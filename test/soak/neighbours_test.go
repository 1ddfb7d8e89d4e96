package soak

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/soak/checker"
	"github.com/kubetend/tend/test/testenv"
)

// The faults in this file are ordinary uses of kubectl and Helm that bring an old timer back, or should end one.
// Each leaves a broken Deployment behind, and the checker judges when tend deletes it.

func nearby(resource, name string) checker.Key {
	return checker.Key{Resource: resource, Namespace: checker.Neighbourhood, Name: name}
}

// run reports whether a neighbour's tool succeeded, which another fault may prevent.
func (c *campaign) run(tool string, args ...string) bool {
	result := c.neighbour.Exec(c.t, testenv.Tool(c.t, tool), append(args, "--namespace="+checker.Neighbourhood)...)
	if result.Status != 0 {
		c.t.Logf("%s %v: %s", tool, args, result.Stderr)
	}
	return result.Status == 0
}

func running(key checker.Key, image string) fields {
	labels := fields{"app": key.Name}
	return fields{
		"replicas": int64(0), "minReadySeconds": int64(1), "selector": fields{"matchLabels": labels},
		"template": fields{"metadata": fields{"labels": labels}, "spec": fields{"containers": []any{fields{"name": "main", "image": image}}}},
	}
}

// interruptTimer breaks a new Deployment, saves it with its running timer, and mends it. Once tend has
// seen that and the saved timer has run out, relapse breaks it again. ready can delay the mending.
func (c *campaign) interruptTimer(mend func(checker.Key) fields, ready func(checker.Key) bool, relapse func(checker.Key, *checker.Object) bool) (fired bool) {
	key := nearby(checker.Deployments, "app-"+c.next())
	defer func() {
		if !fired {
			c.discard(key)
		}
	}()
	if !c.lay(key, fields{"labels": fields{"app": key.Name, "note": "broken"}}, running(key, "broken")) {
		return false
	}
	var saved *checker.Object
	if !within(stagePatience, func() bool {
		saved = c.history.get(key)
		return saved == nil || checker.Annotated(saved.GetAnnotations()) && (ready == nil || ready(key))
	}) || saved == nil {
		return false
	}
	runsOut := time.Now().Add(checker.BrokenFor + time.Second)
	c.insist(func() error {
		return c.set(c.ctx, key, fields{"metadata": fields{"labels": fields{"note": "mended"}}, "spec": mend(key)})
	})
	if !within(stagePatience, func() bool {
		current := c.history.get(key)
		return current == nil || testenv.Condition(current, checker.Condition)["message"] == "mended"
	}) || c.history.get(key) == nil {
		return false
	}
	time.Sleep(time.Until(runsOut))
	manifest := &checker.Object{Object: fields{"spec": running(key, "broken")}}
	manifest.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	manifest.SetName(key.Name)
	manifest.SetLabels(saved.GetLabels())
	manifest.SetAnnotations(saved.GetAnnotations())
	return relapse(key, manifest)
}

func goodImage(key checker.Key) fields { return running(key, "good") }

// undoRollout has the Deployment controller copy the timer to a ReplicaSet, and kubectl copy it back.
func (c *campaign) undoRollout(*rand.Rand) bool {
	copied := func(key checker.Key) bool {
		sets, err := c.cluster.Client.AppsV1().ReplicaSets(key.Namespace).List(c.ctx, metav1.ListOptions{LabelSelector: "app=" + key.Name})
		return err == nil && slices.ContainsFunc(sets.Items, func(set appsv1.ReplicaSet) bool { return checker.Annotated(set.Annotations) })
	}
	return c.interruptTimer(goodImage, copied, func(key checker.Key, _ *checker.Object) bool {
		return c.run("kubectl", "rollout", "undo", "deployment/"+key.Name)
	})
}

func (c *campaign) sendSaved(manifest *checker.Object, args ...string) bool {
	text, err := json.Marshal(manifest)
	testenv.Must(c.t, err)
	path := filepath.Join(c.t.TempDir(), "saved.json")
	testenv.Must(c.t, os.WriteFile(path, text, 0o600))
	return c.run("kubectl", append(args, "--validate=false", "--filename="+path)...)
}

func (c *campaign) applySaved(*rand.Rand) bool {
	return c.interruptTimer(goodImage, nil, func(_ checker.Key, saved *checker.Object) bool {
		return c.sendSaved(saved, "apply", "--openapi-patch=false")
	})
}

func (c *campaign) replaceWithSaved(*rand.Rand) bool {
	return c.interruptTimer(goodImage, nil, func(_ checker.Key, saved *checker.Object) bool { return c.sendSaved(saved, "replace") })
}

func (c *campaign) restoreSaved(*rand.Rand) bool {
	return c.interruptTimer(goodImage, nil, func(key checker.Key, saved *checker.Object) bool {
		c.discard(key)
		return c.sendSaved(saved, "create")
	})
}

// zeroField makes the rule's condition an error for a while, since Kubernetes leaves a zero out.
func (c *campaign) zeroField(*rand.Rand) bool {
	zero := func(checker.Key) fields { return fields{"minReadySeconds": int64(0)} }
	return c.interruptTimer(zero, nil, func(key checker.Key, _ *checker.Object) bool {
		c.insist(func() error { return c.set(c.ctx, key, fields{"spec": fields{"minReadySeconds": int64(1)}}) })
		return true
	})
}

// rollBackRelease goes on if tend deletes the Deployment between two slow commands, as Helm then creates it again.
func (c *campaign) rollBackRelease(*rand.Rand) bool {
	key := nearby(checker.Deployments, "release-"+c.next())
	const chart = "testdata/chart"
	if c.run("helm", "install", key.Name, chart, "--set=image=broken", "--disable-openapi-validation") &&
		c.run("helm", "upgrade", key.Name, chart, "--set=image=good", "--disable-openapi-validation") {
		time.Sleep(checker.BrokenFor)
		if c.run("helm", "rollback", key.Name) {
			return true
		}
	}
	c.discard(key)
	return false
}
