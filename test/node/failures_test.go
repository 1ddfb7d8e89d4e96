//go:build node

package node

import (
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

func TestAnUpgradeToAWrongImageFailsSoonAndTheUninstallWorks(t *testing.T) {
	r := newRelease(t)
	r.deploy(r.values(r.cleanupRule(untilDone)))
	live := r.guarded("live")
	r.within(time.Minute, "the failure", func() {
		r.wantFailure(r.helm("upgrade", chart, "--reuse-values", "--set=image.tag=tset"), "pull-image-tend-tset")
	})
	r.guarded("meanwhile")
	r.within(time.Minute, "the uninstall", func() { r.helm("uninstall").OK(t) })
	r.wantFinalizers(live)
}

func TestAnInstallOfAWrongImageIsMendedOrRemoved(t *testing.T) {
	r := newRelease(t)
	wrong := append(r.values(r.cleanupRule(untilDone)), chart, "--set=image.tag=tset")
	r.helm("install", wrong...).OK(t)
	r.within(time.Minute, "the failure", func() { r.wantFailure(r.helm("uninstall"), "pull-image-or-see-helm-get-notes") })
	r.follow(r.run("helm", "get", "notes", r.home, "-n", r.home).OK(t), "tend release")

	// This uninstall has the image that the upgrade replaced too, which cannot be pulled.
	r.helm("install", wrong...).OK(t)
	r.deploy(r.values(r.cleanupRule(untilDone)))
	live := r.guarded("live")
	r.helm("uninstall").OK(t)
	r.wantFinalizers(live)
}

func TestAnUninstallAfterTwoWrongImagesFailsSoon(t *testing.T) {
	r := newRelease(t)
	r.helm("install", append(r.values(r.cleanupRule(untilDone)), chart, "--set=image.tag=tset")...).OK(t)
	r.wantFailure(r.helm("upgrade", chart, "--reuse-values", "--set=image.tag=tets,hooks.pullSeconds=10"), "pull-image-tend-tets")
	r.within(30*time.Second, "the failure", func() { r.wantFailure(r.helm("uninstall"), "pull-image-or-see-helm-get-notes") })
	r.follow(r.run("helm", "get", "notes", r.home, "-n", r.home).OK(t), "tend release")
}

// The last release cannot lend its image to the uninstall.
func TestAWrongImageAfterTheLastReleaseStrandsNothing(t *testing.T) {
	r := newRelease(t)
	r.installReleased(r.values(r.cleanupRule(untilDone)))
	live := r.guarded("live")
	r.wantFailure(r.helm("upgrade", chart, "--reuse-values", "--set=image.tag=tset,hooks.pullSeconds=10"), "pull-image-released-tset")
	r.wantFailure(r.helm("uninstall"), "pull-image-or-see-helm-get-notes")
	r.wantFinalizers(live, finalizer)
	r.follow(r.run("helm", "get", "notes", r.home, "-n", r.home).OK(t), "tend release")
	r.wantFinalizers(live)
}

func TestARefusedRollbackSaysHowToGoOn(t *testing.T) {
	r := newRelease(t)
	values := r.values(r.cleanupRule(untilDone))
	r.deploy(values, "--set=dryRun=true")
	r.deploy(values)
	live := r.guarded("live")
	r.follow(r.wantFailure(r.helm("rollback", "1"), "a dry run finishes no cleanup", "first upgrade to rules without them"), "kubectl")
	r.wantFinalizers(live, finalizer)
	r.deploy(r.values())
	r.wantFinalizers(live)
}

// waitsUnready expects the one Pod to say why it waits, and to be neither ready nor restarted for a while.
func (r *release) waitsUnready(period time.Duration, texts ...string) {
	r.Helper()
	r.waitLog(texts...)
	time.Sleep(period)
	if status := r.pods(controllers)[0].Status.ContainerStatuses[0]; status.Ready || status.RestartCount > 0 || status.State.Running == nil {
		r.Fatalf("the container is %s", testenv.JSON(r, status))
	}
}

func TestAFirstInstallWithATypoStartsOnTheFix(t *testing.T) {
	r := newRelease(t)
	r.helm("install", append(r.values(r.cleanupRule("wait: hass(object.metadata.labels)")), chart)...).OK(t)
	r.waitsUnready(15*time.Second, "waiting for valid rules", "hass")
	r.helm("upgrade", append(r.values(r.cleanupRule(untilDone)), chart)...).OK(t)
	r.within(10*time.Second, "the start", func() { r.guarded("live") })
	r.run("kubectl", "rollout", "status", "-n", r.home, "deployment/"+r.home).OK(t)
}

func TestAStartWhileTheAPIServerIsAway(t *testing.T) {
	r := newRelease(t)
	// Only this Pod misses the server, which it seeks at a port of its own.
	r.helm("install", append(r.values(r.cleanupRule(untilDone)), chart, `--set-json=env=[{"name": "KUBERNETES_SERVICE_PORT", "value": "8443"}]`)...).OK(t)
	// That is longer than the liveness probe allows.
	r.waitsUnready(75*time.Second, "waiting for the API server", "connection refused")

	listener, err := net.Listen("tcp", apiServer+":8443")
	testenv.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go forward(listener, apiServer+":443")
	r.within(10*time.Second, "the start", func() { r.guarded("live") })
}

func forward(listener net.Listener, address string) {
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		if server, err := net.Dial("tcp", address); err == nil {
			go relay(server, client)
			go relay(client, server)
		}
	}
}

// Argo CD itself does not run here. The test renders as it does, and applies its phases in its order.
func TestArgoCDStopsTendOnlyIfTheDeleteCascades(t *testing.T) {
	r := newRelease(t)
	rendered := r.helm("template", append(r.values(r.cleanupRule(untilDone)), chart, "--api-versions=batch/v1/Job")...).OK(t)
	phase := func(verb, hook string) {
		var manifests []string
		for _, obj := range testenv.Decode(t, rendered) {
			if slices.Contains(strings.Split(obj.GetAnnotations()["helm.sh/hook"], ","), hook) {
				manifests = append(manifests, testenv.JSON(t, obj))
			}
		}
		r.run("kubectl", verb, "-f", testenv.TempFile(t, "phase.json", strings.Join(manifests, "\n"))).OK(t)
	}
	runHook := func(hook string) {
		phase("create", hook)
		r.run("kubectl", "wait", "jobs", "--all", "-n", r.home, "--for=condition=Complete", "--timeout=80s").OK(t)
		phase("delete", hook)
	}
	runHook("pre-upgrade")
	phase("create", "")
	live := r.guarded("live")

	runHook("pre-delete")
	runHook("post-delete")
	r.wantFinalizers(live, finalizer)
	r.guarded("later")

	runHook("pre-delete")
	phase("delete", "")
	runHook("post-delete")
	r.wantFinalizers(live)
}
