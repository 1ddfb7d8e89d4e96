// Command demo shows tend at work on a throwaway control plane.
package main

import (
	"fmt"
	"io"
	"os"
	"time"
)

const (
	rules      = "examples/demo/rules.yaml"
	database   = "database/orders"
	volume     = "pvc/orders-data"
	scratch    = "configmap/import-buffer"
	conditions = `custom-columns=NAME:.metadata.name,CONDITION:.status.conditions[*].type,STATUS:.status.conditions[*].status`
	finalizers = `custom-columns=NAME:.metadata.name,DELETED:.metadata.deletionTimestamp,FINALIZERS:.metadata.finalizers`
)

func main() {
	if err := run(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(out io.Writer) error {
	s := &stage{out: out}
	s.say("Building tend and starting etcd and kube-apiserver on loopback. Your kubeconfig is not used.")
	if err := s.open(); err != nil {
		return err
	}
	defer s.close()
	began := time.Now()

	s.say("A Database, its volume and a scratch ConfigMap.")
	s.show("kubectl", "apply", "-f", "examples/demo/cluster/crds.yaml")
	s.await("crd/databases.example.com", "condition=Established")
	s.show("kubectl", "apply", "-f", "examples/demo/objects.yaml")

	s.say("What would the rules do in the next minute?")
	s.show("tend", "plan", "-f", rules, "--until", "1m")

	s.say("Now for real.")
	s.start("tend", "run", "-f", rules)

	s.await(database, "condition=StorageBound=False")
	s.say("A condition follows another object. The volume is not bound yet...")
	s.show("kubectl", "-n", "demo", "get", database, "-o", conditions)
	s.say("...and now it is.")
	s.show("kubectl", "-n", "demo", "patch", volume, "--subresource=status", "--type=merge", "-p", `{"status":{"phase":"Bound"}}`)
	s.await(database, "condition=StorageBound=True")
	s.show("kubectl", "-n", "demo", "get", database, "-o", conditions)

	s.say("A finalizer holds the deleted Database while tend deletes its volume and waits for it to go.")
	s.show("kubectl", "-n", "demo", "delete", database, "--wait=false")
	s.await(volume, "jsonpath={.metadata.deletionTimestamp}")
	s.show("kubectl", "-n", "demo", "get", database, volume, "-o", finalizers)
	s.say("This cluster has no volume controller, so we let the volume go by hand. The Database follows.")
	s.show("kubectl", "-n", "demo", "patch", volume, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	s.await(database, "delete")

	s.say("The ConfigMap expires 15 seconds after it was created.")
	s.await(scratch, "delete")
	s.show("kubectl", "-n", "demo", "get", "configmaps,databases,pvc")

	s.say(fmt.Sprintf("That took %s. Stopping everything. The rules are in %s.", time.Since(began).Round(time.Second), rules))
	return s.err
}
