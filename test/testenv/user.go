package testenv

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// User is a way to reach a cluster: an address and credentials.
type User struct {
	Name       string // as the audit log shows it
	Config     *rest.Config
	Kubeconfig string // path

	home workDir
}

// NewUser writes a kubeconfig for config, with namespace as its context's.
func NewUser(t testing.TB, name string, config *rest.Config, namespace string) *User {
	t.Helper()
	user, err := newUser(name, config, namespace)
	Must(t, err)
	return user
}

// Offline returns a user whose kubeconfig does not exist.
func Offline(t testing.TB) *User {
	home := workDir(t.TempDir())
	return &User{Name: "offline", Kubeconfig: home.path("kubeconfig"), home: home}
}

func newUser(name string, config *rest.Config, namespace string) (*User, error) {
	home, err := newWorkDir("home")
	if err != nil {
		return nil, err
	}
	user := &User{Name: name, Config: config, Kubeconfig: home.path("kubeconfig"), home: home}
	return user, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "test",
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test", Namespace: namespace}},
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: strings.TrimSuffix(config.Host, "/"), CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken}},
	}, user.Kubeconfig)
}

// Env is the environment for a child process that acts as u. It has a home of its
// own, and nothing that could lead it to another cluster.
func (u *User) Env() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"KUBE", "HELM_", "XDG_", "HOME=", "POD_NAMESPACE="}, func(prefix string) bool {
			return strings.HasPrefix(entry, prefix)
		})
	})
	return append(env, "HOME="+string(u.home), "KUBECONFIG="+u.Kubeconfig, "GORACE=atexit_sleep_ms=0")
}

// Superuser returns a user who may do anything. A name for each test keeps their
// requests apart in the audit log.
func (c *Cluster) Superuser(t testing.TB, name string) *User {
	t.Helper()
	user, err := c.AddSuperuser(name)
	Must(t, err)
	return user
}

// AddSuperuser is Superuser outside tests.
func (c *Cluster) AddSuperuser(name string) (*User, error) { return c.addUser(name, "system:masters") }

// User returns a user with just these rights, in all namespaces.
func (c *Cluster) User(t testing.TB, name string, rights ...rbacv1.PolicyRule) *User {
	t.Helper()
	user, err := c.addUser(name)
	Must(t, err)
	if len(rights) > 0 {
		c.Grant(t, user, "", rights...)
	}
	return user
}

// Allow builds a right from comma-separated lists: Allow("get,list", "batch", "jobs,cronjobs").
func Allow(verbs, groups, resources string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Split(verbs, ","), APIGroups: strings.Split(groups, ","), Resources: strings.Split(resources, ",")}
}

// Grant gives the user rights in a namespace, or everywhere if that is empty, and
// waits until the API server honours them. Deleting the returned binding revokes them.
func (c *Cluster) Grant(t testing.TB, user *User, namespace string, rights ...rbacv1.PolicyRule) Ref {
	t.Helper()
	kind, name := "Role", UniqueName("grant")
	if namespace == "" {
		kind = "ClusterRole"
	}
	binding := c.Apply(t, namespace, fmt.Sprintf(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: %[1]s, metadata: {name: %[2]s}, rules: %[3]s}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: %[1]sBinding
metadata: {name: %[2]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %[1]s, name: %[2]s}
subjects: [{kind: User, name: %[4]q}]`, kind, name, JSON(t, rights), user.Name))[1]

	for _, right := range rights {
		if len(right.Resources) == 0 {
			continue
		}
		probe := &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: right.Verbs[0], Group: right.APIGroups[0]}
		probe.Resource, probe.Subresource, _ = strings.Cut(right.Resources[0], "/")
		if len(right.ResourceNames) > 0 {
			probe.Name = right.ResourceNames[0]
		}
		Eventually(t, "the rights of "+user.Name+" are in force", func() bool {
			review, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(background, &authorizationv1.SubjectAccessReview{
				Spec: authorizationv1.SubjectAccessReviewSpec{User: user.Name, ResourceAttributes: probe},
			}, metav1.CreateOptions{})
			return err == nil && review.Status.Allowed
		})
	}
	return binding
}

// ServiceAccount returns a user with a token of an existing ServiceAccount, whose
// namespace is also the context's.
func (c *Cluster) ServiceAccount(t testing.TB, namespace, name string) *User {
	t.Helper()
	token, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(background, name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	Must(t, err)
	config := rest.AnonymousClientConfig(c.Admin.Config)
	config.BearerToken = token.Status.Token
	return NewUser(t, "system:serviceaccount:"+namespace+":"+name, config, namespace)
}
