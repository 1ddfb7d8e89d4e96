package cluster

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	appsv1 "k8s.io/client-go/kubernetes/typed/apps/v1"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/rules"
)

// Cluster is an API server and one instance's place in it.
type Cluster struct {
	Config *rest.Config
	// Instance names the Lease and the state ConfigMap, both in StateNamespace.
	Instance, StateNamespace string
	// Namespaces is the scope; empty is the whole cluster.
	Namespaces []string
}

// Clients is every way in which tend talks to an API server, all under one identity.
type Clients struct {
	config *rest.Config
	// Reader lists and watches, and trims what it reads.
	Reader *Client
	// JSON sends requests about any type, and leaves the answer to the caller.
	JSON          *rest.RESTClient
	Dynamic       dynamic.Interface
	Metadata      metadata.Interface
	Discovery     *discovery.DiscoveryClient
	Core          corev1.CoreV1Interface
	Apps          appsv1.AppsV1Interface
	Coordination  coordinationv1.CoordinationV1Interface
	Authorization authorizationv1.AuthorizationV1Interface
}

// NewClients sends no request. A config without a rate limit gets none.
func NewClients(config *rest.Config) (*Clients, error) {
	config = rest.CopyConfig(config)
	config.QPS = cmp.Or(config.QPS, -1)
	if config.WarningHandler == nil && config.WarningHandlerWithContext == nil {
		config.WarningHandler = rest.NoWarnings{}
	}
	asJSON := dynamic.ConfigFor(config)
	asJSON.ContentType, asJSON.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON

	c := &Clients{config: config}
	var errs [8]error
	c.Reader, errs[0] = newClient(config)
	c.JSON, errs[1] = rest.UnversionedRESTClientFor(asJSON)
	c.Metadata, errs[2] = metadata.NewForConfig(config)
	c.Discovery, errs[3] = discovery.NewDiscoveryClientForConfig(config)
	c.Core, errs[4] = corev1.NewForConfig(config)
	c.Apps, errs[5] = appsv1.NewForConfig(config)
	c.Coordination, errs[6] = coordinationv1.NewForConfig(config)
	c.Authorization, errs[7] = authorizationv1.NewForConfig(config)
	c.Dynamic = dynamic.New(c.JSON)
	return c, cmp.Or(errs[:]...)
}

// With returns the same clients with a changed config, such as under a fence or another identity. Connections are shared.
func (c *Clients) With(change func(*rest.Config)) (*Clients, error) {
	config := rest.CopyConfig(c.config)
	change(config)
	return NewClients(config)
}

// AsTeam returns clients that act as the ServiceAccount of a namespace's RuleSets.
func (c *Clients) AsTeam(namespace string) (*Clients, error) {
	return c.With(func(config *rest.Config) {
		config.Impersonate = rest.ImpersonationConfig{UserName: rules.RuleSetUser(namespace)}
	})
}
