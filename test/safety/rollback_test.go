package safety

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

const expires = `[{name: ttl, resource: deployments, match: {namespaces: [$NS]}, when: "object.metadata.annotations[?'ttl'].orValue('') == 'over'", actions: [delete: {}]}]`

func (s *site) deployment() testenv.Ref {
	return s.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, selector: {matchLabels: {a: b}},
		template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: one}]}}}}`)
}

// roll runs commands, each after the Deployment's controller has seen the one before.
func (s *site) roll(web testenv.Ref, commands ...string) {
	for _, command := range commands {
		s.kubectl(command)
		cluster.WaitFor(s, web, "is observed", func(obj *unstructured.Unstructured) bool {
			return testenv.Field(obj, "status", "observedGeneration") == obj.GetGeneration()
		})
	}
}

func TestRolloutUndoTakesNoProtectionAway(t *testing.T) {
	s := newSite(t, expires)
	web := s.deployment()
	s.roll(web, "annotate deploy web ttl=over", "set image deploy web app=two", "annotate deploy web kubetend.io/ignore=true")
	s.run()
	s.kubectl("rollout undo deploy web")
	s.holds(web, "a rollback has undone the annotation kubetend.io/ignore")
	s.raises("RollbackHeld")
	s.roll(web, "annotate deploy web kubetend.io/ignore=true")
	s.kubectl("annotate deploy web kubetend.io/ignore-")
	cluster.WaitGone(t, web)
}

func TestRolloutUndoWhileTendIsDownBringsNoMarkerBack(t *testing.T) {
	s := newSite(t, expires)
	web := s.deployment()
	s.roll(web, "annotate deploy web ttl=over", "set image deploy web app=two", "annotate deploy web ttl-", "rollout undo deploy web")
	s.run()
	s.holds(web, "a rollback has brought back the annotation ttl")
	s.tend("approve", "ttl", "--yes")
	cluster.WaitGone(t, web)
}

func TestADeploymentThatWasRolledBackBeforeItsMarkerCostsOneRequest(t *testing.T) {
	s := newSite(t, expires)
	web := s.deployment()
	s.roll(web, "annotate deploy web team=a", "set image deploy web app=two", "rollout undo deploy web")
	s.run().WaitReady(t)
	before := len(cluster.Audit(t, s.account))
	s.kubectl("annotate deploy web ttl=over")
	cluster.WaitGone(t, web)
	for _, request := range cluster.Audit(t, s.account)[before:] {
		if request.Verb == "list" || request.Verb == "get" && request.ObjectRef.Resource != "configmaps" && request.ObjectRef.Resource != "" {
			t.Errorf("the delete has cost %s", request)
		}
	}
}
