// Package laptop tests scan, explain and plan --cascade against a real control plane. They read
// the whole cluster, so the tests here take turns on one that nothing else uses.
package laptop

import (
	"encoding/json"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

var cluster *testenv.Cluster

func TestMain(m *testing.M) {
	testenv.Main(m, &cluster, testenv.Options{
		Audit:           true,
		Controllers:     []string{"garbagecollector", "namespace", "endpoint", "persistentvolume-binder", "pvc-protection", "pv-protection"},
		ControllerFlags: []string{"--pvclaimbinder-sync-period=1s"},
	})
}

// reader may get and list everything.
func reader(t *testing.T) *testenv.User {
	return cluster.User(t, testenv.UniqueName("reader"), testenv.Allow("get,list", "*", "*"))
}

// decoded runs tend with -o json.
func decoded[T any](t *testing.T, user *testenv.User, args ...string) (result T) {
	t.Helper()
	testenv.Must(t, json.Unmarshal([]byte(user.Tend(t, append(args, "-o", "json")...).OK(t)), &result))
	return result
}

type named struct{ Kind, Namespace, Name string }

func (n named) String() string {
	return testenv.Ref{Kind: n.Kind, Namespace: n.Namespace, Name: n.Name}.String()
}
