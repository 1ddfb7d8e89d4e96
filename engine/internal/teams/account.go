package teams

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/expr"
)

var (
	accountType  = kube.Intern(kube.Type{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("serviceaccounts"), Kind: "ServiceAccount", Namespaced: true})
	errNoAccount = errors.New("the ServiceAccount " + rules.RuleSetAccount + " does not exist: `tend rbac` prints it")
)

// account watches a team's ServiceAccount, since the API server lets one that is deleted be impersonated.
type account struct {
	*cache.Informer
	namespace string
}

// watchAccount fails unless the account exists. changed must not block.
func watchAccount(ctx context.Context, client *cluster.Client, namespace string, changed func()) (account, error) {
	answered := make(chan struct{}, 1)
	from := cluster.Source{Type: accountType, Namespaces: []string{namespace}, Name: rules.RuleSetAccount, Fields: &expr.Fields{}}
	a := account{namespace: namespace, Informer: cache.Start(ctx, client, from, cache.Handler{
		Changed: func(_, _ kube.Object) { changed() },
		Health: func() {
			notify(answered)
			changed()
		},
	})}
	select {
	case <-answered:
	case <-ctx.Done():
	case <-time.After(requestTimeout):
	}
	err := a.revoked()
	if unread := a.Err(); unread != nil {
		err = cannotWatchAccount(unread)
	}
	if err != nil {
		a.Stop()
	}
	return a, err
}

// revoked says why the account must no longer be used, or is nil.
func (a account) revoked() error {
	if err := a.Err(); apierrors.IsForbidden(err) {
		return cannotWatchAccount(err)
	}
	if a.Store().Get(a.namespace, rules.RuleSetAccount) == nil {
		return errNoAccount
	}
	return nil
}

func cannotWatchAccount(err error) error {
	return fmt.Errorf("cannot see whether the ServiceAccount %s exists (see `tend rbac`): %w", rules.RuleSetAccount, err)
}
