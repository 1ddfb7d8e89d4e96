// Package operate tests what the operator of a running tend relies on: reloads, types that come and go,
// failover, status and metrics. It runs the real binary against one real control plane.
package operate

import (
	"flag"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

var cluster *testenv.Cluster

func TestMain(m *testing.M) {
	// The tests mostly wait, so more can run at once than there are cores. -parallel still overrides this.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	testenv.Main(m, &cluster, testenv.Options{Audit: true})
}
