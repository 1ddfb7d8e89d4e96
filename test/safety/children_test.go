package safety

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

const projects = `[{name: teams, resource: configmaps, match: {labelSelector: team=$NS}, actions: [{id: projects,
	forEach: "object.data.projects.split(',')", apply: {owned: true, adopt: true, prune: true, object: {apiVersion: v1, kind: ServiceAccount, metadata: {name: "${item}"}}}}]}]`

func (s *site) team(name, projects string) testenv.Ref {
	return s.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", labels: {team: $NS}}, data: {projects: '" + projects + "'}}")
}

// project waits until a child has one team as its only owner.
func (s *site) project(name, team string) (ref testenv.Ref, uid string) {
	ref = testenv.Ref{APIVersion: "v1", Kind: "ServiceAccount", Namespace: s.ns, Name: name}
	testenv.Eventually(s, name+" is "+team+"'s", func() bool {
		obj := cluster.Find(s, ref)
		return obj != nil && len(obj.GetOwnerReferences()) == 1 && obj.GetOwnerReferences()[0].Name == team
	})
	return ref, string(cluster.Get(s, ref).GetUID())
}

func TestAChildThatMovesOutlastsItsFormerOwner(t *testing.T) {
	s := newSite(t, projects)
	red := s.team("red", "shop,blog")
	s.run()
	shop, uid := s.project("shop", "red")
	blog, _ := s.project("blog", "red")
	s.team("blue", "shop,wiki")
	s.project("wiki", "blue")
	s.team("red", "blog")
	s.project("shop", "blue")
	cluster.Delete(t, red)
	cluster.WaitGone(t, blog)
	if _, now := s.project("shop", "blue"); now != uid {
		t.Error("the child was made again")
	}
	s.team("blue", "wiki")
	cluster.WaitGone(t, shop)
}

func TestWhatAnEditWouldPruneWaitsThroughARestartForAnApproval(t *testing.T) {
	s := newSite(t, projects)
	s.team("red", "shop")
	tend := s.run()
	shop, _ := s.project("shop", "red")
	s.rules(strings.Replace(projects, "team=", "teem=", 1))
	s.holds(shop, "an edit of the rule would prune it")
	s.raises("PruneHeld")
	tend.Kill()
	s.run()
	s.holds(shop, "an edit of the rule would prune it")
	if listed := s.tend("approve", "teams", "--yes"); !strings.Contains(listed, "/shop: an edit of the rule would prune it") {
		t.Errorf("approve lists:\n%s", listed)
	}
	cluster.WaitGone(t, shop)
}

func TestElevenFieldManagersRepeatNoStep(t *testing.T) {
	s := newSite(t, `[{name: once, resource: configmaps, match: {labelSelector: team=$NS}, actions: [job: {spec: {template: {spec: {containers: [{name: a, image: a}]}}}}]}]`)
	red := s.team("red", "")
	s.run()
	jobs := testenv.Ref{APIVersion: "batch/v1", Kind: "Job", Namespace: s.ns}
	testenv.Eventually(t, "the Job runs", func() bool { return len(cluster.List(t, jobs)) == 1 })
	job, now := testenv.RefOf(&cluster.List(t, jobs)[0]), time.Now().UTC().Format(time.RFC3339)
	cluster.Patch(t, job, `status: {startTime: "`+now+`", completionTime: "`+now+`", succeeded: 1,
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`, "status")
	cluster.WaitFor(t, red, "has the step as done", func(obj *unstructured.Unstructured) bool {
		return strings.Contains(fmt.Sprint(obj.GetAnnotations()), `"done"`)
	})
	time.Sleep(time.Second) // The server merges the oldest, by the second.
	for i := range 11 {
		cluster.Admin.Exec(t, cluster.Kubectl(), "-n", s.ns, "label", "configmap", "red", fmt.Sprint("l", i, "=x"), fmt.Sprint("--field-manager=m", i)).OK(t)
	}
	if managers := fmt.Sprint(cluster.Get(t, red).GetManagedFields()); !strings.Contains(managers, "ancient-changes") {
		t.Fatalf("no manager was merged: %s", managers)
	}
	testenv.Consistently(t, 2*time.Second, "the step stays done", func() bool { return strings.Contains(fmt.Sprint(cluster.Get(t, red).GetAnnotations()), `"done"`) })
}
