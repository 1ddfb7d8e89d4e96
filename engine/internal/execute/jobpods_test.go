package execute

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
)

// podsOf serves the lists of a Job's Pods and Events, given in YAML.
func podsOf(t *testing.T, pods, events string) *jobPods {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind, items := "PodList", pods
		if strings.HasSuffix(r.URL.Path, "/events") {
			kind, items = "EventList", events
		}
		if items == "forbidden" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		list, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: v1, kind: %s, items: [%s]}", kind, items))
		if err != nil {
			t.Error(err)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(list)
	}))
	t.Cleanup(server.Close)
	clients, err := cluster.NewClients(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return &jobPods{core: clients.Core, job: kube.Key{Type: kube.Jobs, Namespace: "a", Name: "job"}, uid: "uid"}
}

func TestWhatAilsAJobIsNamed(t *testing.T) {
	inState := func(state string) string { return "{status: {containerStatuses: [{name: c, " + state + "}]}}" }
	for _, c := range []struct {
		pods, events, want string
		stalled            bool
	}{
		{pods: inState("state: {running: {}}")},
		{pods: inState("state: {waiting: {reason: ContainerCreating}}")},
		{},
		{pods: "forbidden", want: "; tend could say why with the permissions that `tend rbac` prints"},
		{pods: inState("state: {waiting: {reason: ImagePullBackOff, message: QUOTED}}"), want: "; the image of container c cannot be pulled: QUOTED", stalled: true},
		{pods: inState("state: {waiting: {reason: CreateContainerConfigError, message: QUOTED}}"), want: "; container c cannot start (CreateContainerConfigError): QUOTED", stalled: true},
		{pods: "{status: {conditions: [{type: PodScheduled, reason: Unschedulable, message: QUOTED}]}}", want: "; its Pod cannot be scheduled: QUOTED", stalled: true},
		{events: "{message: QUOTED}", want: "; its Pod cannot be created: QUOTED", stalled: true},
		{
			pods: `{metadata: {name: p}, status: {phase: Pending, startTime: "2020-01-01T00:00:00Z"}}`,
			want: "; its Pod p has not started; that Pod's Events say why, as of a volume that is missing", stalled: true,
		},
		{pods: `{status: {phase: Pending, startTime: "2020-01-01T00:00:00Z", initContainerStatuses: [{state: {running: {}}}]}}`},
		{pods: "{status: {phase: Failed, reason: Evicted, message: QUOTED}}", want: "; its Pod has failed (Evicted): QUOTED"},
		{pods: inState("state: {terminated: {exitCode: 137, reason: OOMKilled}}"), want: "; container c ended with exit code 137 (OOMKilled)"},
		{
			pods: inState(`state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 3, reason: Error, message: "1\n2\n3\n4\n\e[2J\nQUOTED\n"}}`),
			want: `; container c ended with exit code 3: "2\n3\n4\n\x1b[2J\nQUOTED"`,
		},
	} {
		pods := podsOf(t, c.pods, c.events)
		if got := pods.explainFailure(t.Context()); got != c.want {
			t.Errorf("%+v gives %q", c, got)
		}
		pods.seen, _ = pods.look(t.Context())
		if got := pods.stall(); c.stalled != strings.HasPrefix(got, "Job a/job is stalled: ") {
			t.Errorf("%+v stalls with %q", c, got)
		}
		pods.hidden = true
		if got := pods.explainFailure(t.Context()) + pods.stall(); strings.Contains(got, "QUOTED") {
			t.Errorf("%+v gives a secret away: %s", c, got)
		}
	}
}

func TestAJobThatHasDeletedItsPodsKeepsItsCause(t *testing.T) {
	pods := podsOf(t, "", "")
	pods.seen = finding{what: "its Pod cannot be scheduled", stalled: true}
	if got := pods.explainFailure(t.Context()); got != "; "+pods.seen.what {
		t.Errorf("got %q", got)
	}
}

func TestOutputIsKeptUnlessThePodReadsASecret(t *testing.T) {
	for spec, want := range map[string]int{
		"{initContainers: [{name: a}], containers: [{name: b}, {name: c, terminationMessagePolicy: File}]}": 2,
		"{containers: [{env: [{valueFrom: {secretKeyRef: {name: s}}}]}]}":                                   0,
		"{containers: [{envFrom: [{secretRef: {name: s}}]}]}":                                               0,
		"{containers: [{name: a}], volumes: [{projected: {sources: [{secret: {name: s}}]}}]}":               0,
		"{containers: nonsense}": 0,
	} {
		var job kube.Object
		if err := yaml.Unmarshal([]byte("{spec: {template: {spec: "+spec+"}}}"), &job); err != nil {
			t.Fatal(err)
		}
		sent, _ := json.Marshal(keepingOutput(job))
		if strings.Count(string(sent), "FallbackToLogsOnError") != want || strings.Contains(fmt.Sprint(job), "Fallback") {
			t.Errorf("%s is sent as %s, and left as %v", spec, sent, job)
		}
	}
}
