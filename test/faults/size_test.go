package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

// checkNothingRefused asserts that the API server found no write of tend's invalid or too large.
func (s *scene) checkNothingRefused() {
	for _, write := range cluster.Writes(s, s.user) {
		switch code := write.ResponseStatus.Code; code {
		case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity, http.StatusInternalServerError:
			s.Errorf("%s %s was answered with %d", write.Verb, write.RequestURI, code)
		}
	}
}

func TestHugeMessagesAreCutToTheServersLimits(t *testing.T) {
	s := newScene(t)
	cluster.InstallCRD(t, testenv.CRD{Group: "size.test", Kind: "Report", Status: true, Schema: `
type: object
properties:
  spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
  status:
    type: object
    properties:
      conditions:
        type: array
        items:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties: {message: {type: string, maxLength: 32768}, reason: {type: string, maxLength: 1024}}`})
	// Characters of three bytes, so that a cut at a round number would split one.
	report := cluster.Apply(t, s.namespace, "{apiVersion: size.test/v1, kind: Report, metadata: {name: huge}, spec: {text: "+strings.Repeat("€", 100_000)+"}}")[0]
	tend := s.start(`
rules:
  - name: quote
    resource: reports.size.test
    actions:
      - setCondition: {type: Quoted, status: true, reason: Quoted, message: "${object.spec.text}"}
      - event: {type: Normal, reason: Quoted, message: "${object.spec.text}"}
  - name: misread
    resource: reports.size.test
    actions: [deleteExpired: {at: object.spec.text}]`)

	checkCut := func(what, text string, limit int) {
		if len(text) > limit || len(text) < limit/2 || strings.ContainsRune(text, utf8.RuneError) {
			t.Errorf("%s has %d bytes, want up to %d in whole characters", what, len(text), limit)
		}
	}
	quoted := cluster.WaitFor(t, report, "has the condition", func(obj *unstructured.Unstructured) bool { return testenv.Condition(obj, "Quoted") != nil })
	checkCut("the condition's message", fmt.Sprint(testenv.Condition(quoted, "Quoted")["message"]), 32768)
	testenv.Eventually(t, "the Event is raised", func() bool {
		events, err := cluster.Client.CoreV1().Events(s.namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=Quoted"})
		testenv.Must(t, err)
		for _, event := range events.Items {
			checkCut("the Event's message", event.Message, 1024)
		}
		return len(events.Items) > 0
	})
	tend.WaitLog(t, `"rule":"misread"`)
	s.waitStatus(`"failing":1`)
	s.checkNothingRefused()
	if writes := s.writes("huge"); len(writes) != 1 {
		t.Errorf("%d writes, want one: a message that was cut must still count as set", len(writes))
	}
}

func TestThousandsOfErrorsFitInTheStateConfigMap(t *testing.T) {
	// The last errors of these rules would take 1.4 MiB.
	const ruleCount, objects = 250, 8
	s := newScene(t)
	for i := range objects {
		// JSON spends six bytes on each of these characters.
		s.configMap(fmt.Sprint("bad-", i), fmt.Sprintf("annotations: {key: %q}", strings.Repeat("<", 2000)))
	}
	var rules strings.Builder
	rules.WriteString("rules:")
	for i := range ruleCount {
		fmt.Fprintf(&rules, `
  - name: failing-%d
    resource: configmaps
    when: object.metadata.annotations[object.metadata.annotations.key] == 'x'
    actions: [delete: {}]`, i)
	}
	s.start(rules.String())

	testenv.Eventually(t, "the status counts every error", func() bool {
		var status struct{ Rules []struct{ Failing int } }
		_ = json.Unmarshal([]byte(s.stored("status.json")), &status) // It is not there at first.
		failing := 0
		for _, rule := range status.Rules {
			failing += rule.Failing
		}
		return failing == ruleCount*objects
	})
	s.checkNothingRefused()
}
