package removal

import "testing"

func TestARollbackIsKnownUnderEveryNameOfKubectl(t *testing.T) {
	for manager, want := range map[string]bool{
		"kubectl": true, "kubectl-rollout": true, "kubectl.exe": true, "kubectl1.34.3": true, "kubectl-v1.34.3": true, "k": true, "k3s": true, "oc": true,
		"kubectl-annotate": false, "kubectl-client-side-apply": false, "kube-controller-manager": false, "helm": false,
	} {
		if undoer.MatchString(manager) != want {
			t.Errorf("%s is taken for a rollback: %t", manager, !want)
		}
	}
}
