package soak

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubetend/tend/test/testenv"
)

// tenants are two namespaces with a RuleSet each. Their rules have one name, and each is after the LimitRanges that name its team.
var tenants = []string{"team-a", "team-b"}

const tenantRuleSet = `{apiVersion: kubetend.io/v1alpha1, kind: RuleSet, metadata: {name: expiry}, spec: {rules: [
  {name: expiry, resource: limitranges, match: {labelSelector: team=%s}, actions: [{deleteExpired: {at: "timestamp(object.metadata.annotations.at)"}}]}]}}`

// tenancy has the deadline of each LimitRange that was offered to a team's rule, by NAMESPACE/NAME.
type tenancy struct{ deadlines sync.Map }

func tenantAccount(namespace string) string {
	return "system:serviceaccount:" + namespace + ":tend-ruleset"
}

func (c *campaign) installTenants() {
	t, cluster := c.t, c.cluster
	cluster.Apply(t, "", cluster.Admin.Exec(t, testenv.Tool(t, "helm"), "template", "tend", filepath.Join(testenv.Root(), "charts", "tend"),
		"--set", "ruleSets.enabled=true", "--show-only", "templates/rulesets.yaml").OK(t))
	impersonate := testenv.Allow("impersonate", "", "serviceaccounts")
	impersonate.ResourceNames = []string{"tend-ruleset"}
	cluster.Grant(t, c.tend, "", testenv.Allow("get,list,watch,patch", "kubetend.io", "rulesets,rulesets/status"), impersonate)
	for _, namespace := range tenants {
		c.createNamespace(namespace)
		cluster.Grant(t, &testenv.User{Name: tenantAccount(namespace)}, namespace,
			testenv.Allow("get,list,watch,create,update,patch,delete", "", "limitranges,configmaps,events,namespaces,serviceaccounts"))
		cluster.Apply(t, namespace, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: tend-ruleset}}")
		cluster.Apply(t, namespace, fmt.Sprintf(tenantRuleSet, namespace))
	}
}

// stirTenants creates a LimitRange that is soon due. One in three names the other team, and so must stay.
func (c *campaign) stirTenants(random *rand.Rand) {
	home := random.IntN(len(tenants))
	namespace, team := tenants[home], tenants[(home+random.IntN(3)/2)%len(tenants)]
	at := time.Now().Add(time.Duration(random.IntN(3000)) * time.Millisecond)
	meta := metav1.ObjectMeta{Name: team + "-" + c.next(), Labels: map[string]string{"team": team}, Annotations: map[string]string{"at": at.UTC().Format(time.RFC3339Nano)}}
	if team == namespace {
		c.tenancy.deadlines.Store(namespace+"/"+meta.Name, at)
	}
	c.admin(func() {
		_, _ = c.cluster.Client.CoreV1().LimitRanges(namespace).Create(c.ctx, &corev1.LimitRange{ObjectMeta: meta}, metav1.CreateOptions{})
	})
}

// checkTenants asserts that each team's rule has deleted all that is its own, never early, and nothing else, under its own account.
func (c *campaign) checkTenants() (summary string) {
	for _, namespace := range tenants {
		if !within(settleTime, func() bool {
			return !slices.ContainsFunc(c.cluster.List(c.t, testenv.Ref{APIVersion: "v1", Kind: "LimitRange", Namespace: namespace}), func(o unstructured.Unstructured) bool {
				return strings.HasPrefix(o.GetName(), namespace)
			})
		}) {
			c.t.Errorf("the RuleSet of %s has left objects that are due", namespace)
		}
	}
	deletes := map[string]int{}
	for _, request := range c.cluster.Audit(c.t, c.tend) {
		of := request.ObjectRef
		// The platform lists what other Namespaces hold. The log of a refused impersonation names no account.
		platforms := request.Verb == "list" && !slices.Contains(tenants, of.Namespace)
		if of.Resource != "limitranges" || request.ImpersonatedUser.Username == "" && (platforms || request.ResponseStatus.Code == http.StatusForbidden) {
			continue
		}
		if request.ImpersonatedUser.Username != tenantAccount(of.Namespace) {
			c.t.Errorf("not as the account of its namespace: %s", request)
		}
		if request.Verb != "delete" || request.ResponseStatus.Code >= 300 {
			continue
		}
		deletes[of.Namespace]++
		if at, offered := c.tenancy.deadlines.Load(of.Namespace + "/" + of.Name); !offered || request.Received.Before(at.(time.Time)) {
			c.t.Errorf("a wrong delete at %s, with the deadline %v: %s", clock(request.Received), at, request)
		}
	}
	if *only == "" && len(deletes) < len(tenants) {
		c.t.Errorf("the campaign exercised too little of the teams: %v", deletes)
	}
	return tally("deletes by teams", deletes, "")
}
