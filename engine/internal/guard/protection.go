package guard

import (
	"fmt"
	"slices"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules"
)

// Protection says why a rule must leave an object alone, if it must. obj is nil for one that does not exist yet.
func Protection(own kube.Own, match *rules.Match, key kube.Key, obj kube.Object) string {
	if obj.Ignored() {
		return "protected by the annotation " + kube.IgnoreAnnotation
	}
	if own.HoldsRules(key, obj) {
		return "protected because it holds the rules"
	}
	switch namespace := key.Home(); namespace {
	case "kube-system", "kube-public", "kube-node-lease":
		if !slices.Contains(match.Namespaces, namespace) {
			return "protected unless match.namespaces names " + namespace
		}
	}
	return ""
}

// ownJob reports whether the change runs a Job in tend's own namespace, which is open to it wherever that is.
func (r *Request) ownJob(written kube.Key) bool {
	return r.Op.Effects().Calls && written.Namespace == r.StateNamespace
}

// tidies reports whether the change concerns only what tend has put on an object. To refuse it would strand that.
func (r *Request) tidies() bool {
	return r.Kind == change.KindRemoveFinalizer || r.Kind == change.KindBookkeeping
}

func (*Chain) scope(r *Request) (change.Result, error) {
	if written, _ := r.Written(); !r.ownJob(written) && !r.tidies() {
		return change.Result{}, r.Scope.Check(written.Home())
	}
	return change.Result{}, nil
}

func (*Chain) protection(r *Request) (change.Result, error) {
	written, _ := r.Written()
	if r.ownJob(written) || r.tidies() || written == r.Cleaning {
		return change.Result{}, nil
	}
	var obj kube.Object
	if written == r.Key {
		obj = r.Object
	}
	if protection := Protection(r.Own, &r.Rule.Match, written, obj); protection != "" {
		return change.Result{}, fmt.Errorf("%s is %s", written, protection)
	}
	if destroys(r) && r.Home(written) && !slices.Contains(r.Rule.Match.Namespaces, written.Name) {
		return change.Result{}, fmt.Errorf("%s holds tend's own rules or state, so it is protected unless match.namespaces names it", written)
	}
	return change.Result{}, nil
}
