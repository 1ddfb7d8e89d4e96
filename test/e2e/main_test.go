// Package e2e tests the tend binary from outside, against a real control plane.
// The tests share that control plane, each with its own namespace, user and instance.
package e2e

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
	testenv.Main(m, &cluster, testenv.Options{Audit: true, Controllers: []string{"garbagecollector", "namespace"}})
}
