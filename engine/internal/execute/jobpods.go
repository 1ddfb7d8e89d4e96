package execute

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubetend/tend/engine/internal/kube"
)

const (
	// A Job's Pods are looked at ever less often. Its own status does not say why they wait.
	firstLook, rarestLook = 2 * time.Second, time.Minute
	// lastLines of output, and of those lastBytes, leave the error room in an Event.
	lastLines, lastBytes = 5, 500
)

// jobPods finds out what ails the Pods of one Job. Without the permission for that, the Job runs all the same.
type jobPods struct {
	core typedcore.CoreV1Interface
	job  kube.Key
	uid  string
	// hidden is set if the Job's spec holds a secret, which any message about its Pods may quote.
	hidden bool
	// stalls is told why the Job gets nowhere, and "" once it goes on.
	stalls func(why string)

	// seen is the latest finding. A Job that gives up may delete its Pods.
	seen finding
}

// finding is what is wrong with a Pod. The zero value is nothing.
type finding struct {
	// what quotes nothing of the Job's spec or output, and details may.
	what, details string
	// stalled is set if the Job neither goes on nor fails by itself.
	stalled bool
}

// keepLooking reports stalls until stop has returned, which may be called twice.
func (p *jobPods) keepLooking(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for pause := firstLook; ; pause = min(pause*3/2, rarestLook) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			// The kubelet words one cause in several ways, and each would be a new error.
			if found, err := p.look(ctx); err == nil && found.what != p.seen.what {
				p.seen = found
				p.stalls(p.stall())
			}
		}
	}()
	return func() {
		cancel()
		<-ended
	}
}

func (p *jobPods) stall() string {
	if !p.seen.stalled {
		return ""
	}
	return p.job.String() + " is stalled: " + p.describe(p.seen)
}

// explainFailure returns what to add to the error of a Job that has failed.
func (p *jobPods) explainFailure(ctx context.Context) string {
	found, err := p.look(ctx)
	switch found = cmp.Or(found, p.seen); {
	case found.what != "":
		return "; " + p.describe(found)
	case apierrors.IsForbidden(err):
		return "; tend could say why with the permissions that `tend rbac` prints"
	}
	return ""
}

func (p *jobPods) describe(f finding) string {
	switch {
	case f.details == "":
		return f.what
	case p.hidden:
		return f.what + "; the rest is withheld because it may quote a secret"
	}
	return f.what + ": " + f.details
}

func (p *jobPods) look(ctx context.Context) (finding, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	pods, err := p.core.Pods(p.job.Namespace).List(ctx, metav1.ListOptions{LabelSelector: "batch.kubernetes.io/controller-uid=" + p.uid})
	if err != nil {
		return finding{}, err
	}
	if len(pods.Items) == 0 {
		return p.refusal(ctx)
	}
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, pod := range pods.Items {
		if found := examine(pod); found.what != "" && (pod.DeletionTimestamp == nil || !p.seen.stalled) {
			return found, nil
		}
	}
	return finding{}, nil
}

// refusal finds out why a Job has no Pod. Only an Event tells of a quota, an admission check or a missing ServiceAccount.
func (p *jobPods) refusal(ctx context.Context) (finding, error) {
	events, err := p.core.Events(p.job.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "reason=FailedCreate,involvedObject.uid=" + p.uid})
	if err != nil || len(events.Items) == 0 {
		return finding{}, err
	}
	return finding{"its Pod cannot be created", kube.Truncate(events.Items[len(events.Items)-1].Message, lastBytes), true}, nil
}

// slowStart is longer than it takes to pull most images and attach a volume.
const slowStart = 2 * time.Minute

func examine(pod corev1.Pod) finding {
	if pod.Status.Phase == corev1.PodSucceeded {
		return finding{}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return finding{"its Pod cannot be scheduled", kube.Truncate(condition.Message, lastBytes), true}
		}
	}
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		return finding{what: "its Pod has failed (" + pod.Status.Reason + ")", details: kube.Truncate(pod.Status.Message, lastBytes)}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if found := examineContainer(container); found.what != "" {
			return found
		}
	}
	if started := pod.Status.StartTime; pod.Status.Phase == corev1.PodPending && started != nil && time.Since(started.Time) > slowStart &&
		!slices.ContainsFunc(pod.Status.InitContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Waiting == nil }) {
		return finding{what: "its Pod " + pod.Name + " has not started; that Pod's Events say why, as of a volume that is missing", stalled: true}
	}
	return finding{}
}

func examineContainer(c corev1.ContainerStatus) finding {
	if end := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated); end != nil && end.ExitCode != 0 {
		what := fmt.Sprintf("container %s ended with exit code %d", c.Name, end.ExitCode)
		if end.Reason != "Error" && end.Reason != "" {
			what += " (" + end.Reason + ")"
		}
		return finding{what: what, details: tail(end.Message)}
	}
	switch waiting := cmp.Or(c.State.Waiting, &corev1.ContainerStateWaiting{}); waiting.Reason {
	case "", "ContainerCreating", "PodInitializing":
		return finding{}
	case "ErrImagePull", "ImagePullBackOff":
		return finding{"the image of container " + c.Name + " cannot be pulled", kube.Truncate(waiting.Message, lastBytes), true}
	default:
		return finding{"container " + c.Name + " cannot start (" + waiting.Reason + ")", kube.Truncate(waiting.Message, lastBytes), true}
	}
}

// tail quotes the end of a container's output, so that it is one line with no control character.
func tail(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	last := strings.Join(lines[max(0, len(lines)-lastLines):], "\n")
	if last == "" {
		return ""
	}
	return fmt.Sprintf("%q", strings.ToValidUTF8(last[max(0, len(last)-lastBytes):], ""))
}

// keepingOutput has the kubelet copy the end of a failed container's output into the Pod's status, so that no log need be read.
// A Pod that reads a Secret could print it, and is left to ask for that itself.
func keepingOutput(job kube.Object) kube.Object {
	pod := kube.Object(job.Map("spec", "template", "spec"))
	if readsSecret(map[string]any(pod)) {
		return job
	}
	lists := kube.Object{}
	for _, list := range []string{"initContainers", "containers"} {
		containers := slices.Clone(pod.List(list))
		for i := range containers {
			if given, ok := containers[i].(map[string]any); ok {
				container := map[string]any{"terminationMessagePolicy": string(corev1.TerminationMessageFallbackToLogsOnError)}
				maps.Copy(container, given)
				containers[i], lists[list] = container, containers
			}
		}
	}
	return job.Merged(kube.Nest(map[string]any(lists), "spec", "template", "spec"))
}

func readsSecret(part any) bool {
	switch part := part.(type) {
	case []any:
		return slices.ContainsFunc(part, readsSecret)
	case map[string]any:
		for key, value := range part {
			if key == "secret" || key == "secretRef" || key == "secretKeyRef" || readsSecret(value) {
				return true
			}
		}
	}
	return false
}
