package cluster

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/test/testenv"
)

var _ kube.Catalog = (*Catalog)(nil)

// One group in two versions: Gadgets are in both, Relics only in the one that is not preferred.
const versionedTypes = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.catalog.test}
spec:
  group: catalog.test
  scope: Cluster
  names: {plural: gadgets, kind: Gadget, shortNames: [gd, pods]}
  versions:
    - {name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
    - {name: v1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}, subresources: {status: {}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: relics.catalog.test}
spec:
  group: catalog.test
  scope: Namespaced
  names: {plural: relics, kind: Relic}
  versions:
    - {name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.stale.test}
spec: {group: stale.test, version: v1, groupPriorityMinimum: 100, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: default, name: absent}}
`

// Not parallel: it compares catalogs, which other tests' types would change.
func TestCatalog(t *testing.T) {
	r := newRig(t, cluster.Admin)
	discover := func() *Catalog {
		catalog, err := r.client.Discover(t.Context())
		check(t, err)
		return catalog
	}
	var sent atomic.Int64
	r.proxy.Inject(testenv.On("", ""), func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		sent.Add(1)
		next.ServeHTTP(w, req)
	})
	before := discover()
	if requests := sent.Load(); requests != 2 {
		t.Errorf("discovery took %d requests", requests)
	}
	if before.Partial() || !before.Equal(discover()) {
		t.Error("a healthy cluster at rest is partial, or differs from itself")
	}
	cluster.Apply(t, "", versionedTypes)
	var aggregated *Catalog
	testenv.Eventually(t, "discovery has the new types and the stale group", func() bool {
		aggregated = discover()
		_, gadgets := aggregated.Lookup("gadgets.v1.catalog.test")
		_, relics := aggregated.Lookup("relics")
		return gadgets == nil && relics == nil && aggregated.Partial()
	})
	if aggregated.Equal(before) {
		t.Error("new types leave the catalog equal")
	}
	t.Run("aggregated", func(t *testing.T) { checkCatalog(t, aggregated) })
	r.proxy.Inject(testenv.On("", ""), func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		req.Header.Set("Accept", "application/json")
		next.ServeHTTP(w, req)
	})
	t.Run("group by group", func(t *testing.T) { checkCatalog(t, discover()) })

	r.proxy.Inject(testenv.On("", ""), testenv.Answer(http.StatusUnauthorized))
	if _, err := r.client.Discover(t.Context()); err == nil {
		t.Error("discovery succeeds without credentials")
	}
}

func checkCatalog(t *testing.T, catalog *Catalog) {
	say := func(typ *kube.Type, err error) string {
		if err != nil {
			if errors.Is(err, kube.ErrNotInstalled) != strings.HasSuffix(err.Error(), "is not installed") {
				t.Errorf("%v wraps the wrong error", err)
			}
			return err.Error()
		}
		text := typ.APIVersion() + " " + typ.Kind
		if typ.Namespaced {
			text += " namespaced"
		}
		if typ.HasStatus {
			text += " status"
		}
		return text + ";"
	}
	resolve := func(group, version, resource string) string {
		return say(catalog.Resolve(rules.Resource{Group: group, Version: version, Resource: resource}))
	}
	const pod, deployment = "v1 Pod namespaced status;", "apps/v1 Deployment namespaced status;"
	for _, c := range [][2]string{
		{resolve("", "", "pods"), pod},
		{resolve("", "", "configmaps"), "v1 ConfigMap namespaced;"},
		{resolve("catalog.test", "", "gadgets"), "catalog.test/v1 Gadget status;"},
		{resolve("catalog.test", "v1beta1", "gadgets"), "catalog.test/v1beta1 Gadget;"},
		{resolve("catalog.test", "", "relics"), "catalog.test/v1beta1 Relic namespaced;"},
		{resolve("catalog.test", "v1", "relics"), "relics.v1.catalog.test is not installed"},
		{resolve("", "", "gadgets"), "gadgets is not installed"},
		{resolve("", "", "bindings"), "bindings cannot be listed and watched"},
		{resolve("stale.test", "", "things"), "things.stale.test is unavailable: discovery of stale.test/v1 failed"},
		{say(catalog.ResolveKind("apps/v1", "Deployment")), deployment},
		{say(catalog.ResolveKind("apps/v1", "Scale")), "Scale of apps/v1 is not installed"},
		{say(catalog.ResolveKind("stale.test/v1", "Thing")), "Thing of stale.test/v1 is unavailable"},
		{say(catalog.ResolveKind("", "Pod")), `Pod has the invalid apiVersion ""`},
		{say(catalog.Lookup("po")), pod},
		{say(catalog.Lookup("Pod")), pod},
		{say(catalog.Lookup("pods")), pod},
		{say(catalog.Lookup("pods.v1.")), pod},
		{say(catalog.Lookup("deploy.apps")), deployment},
		{say(catalog.Lookup("deployment.v1.apps")), deployment},
		{say(catalog.Lookup("events")), "v1 Event namespaced;"},
		{say(catalog.Lookup("gd")), "catalog.test/v1 Gadget status;"},
		{say(catalog.Lookup("pods.apps")), "pods.apps is not installed"},
	} {
		if !strings.HasPrefix(c[0], c[1]) {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}

	var wildcard []string
	for _, typ := range catalog.Wildcard() {
		if resolved, _ := catalog.Resolve(rules.Resource{Group: typ.Group, Resource: typ.Resource}); resolved != typ {
			t.Errorf("the wildcard has %s at a version that is not preferred", typ)
		}
		wildcard = append(wildcard, typ.String())
	}
	for name, want := range map[string]bool{
		"pods": true, "nodes": true, "gadgets.catalog.test": true, "relics.catalog.test": true,
		"events": false, "events.events.k8s.io": false, "namespaces": false, "customresourcedefinitions.apiextensions.k8s.io": false,
		"bindings": false, "componentstatuses": false,
	} {
		if slices.Contains(wildcard, name) != want {
			t.Errorf("%s in the wildcard: want %v", name, want)
		}
	}
}
