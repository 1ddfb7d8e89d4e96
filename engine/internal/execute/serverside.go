package execute

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// noObjectsVersion is the revision of an empty etcd. The server ignores a
// resourceVersion when it creates, so with this one an apply can do nothing else.
const noObjectsVersion = "1"

// unsafeInYAML are the characters that JSON leaves as they are, and that the server's YAML reader refuses or folds.
var unsafeInYAML = regexp.MustCompile(`[\x7f-\x9f\x{feff}\x{fffe}\x{ffff}]`)

// Apply implements change.Executor.
func (x Executor) Apply(ctx context.Context, c *change.Change, op change.Apply) (change.Result, error) {
	result, err := write(ctx, c, func(ctx context.Context) (kube.Object, error) { return x.API.apply(ctx, c, op, x.Fields) })
	if op.Replaceable && refusesImmutable(err) {
		return change.MustReplace(), nil
	}
	if c.Object != nil && apierrors.IsInvalid(err) {
		err = fmt.Errorf("%w; %s", err, change.NeverReplaced)
	}
	return result, err
}

// tryOut sends a dry run of the creation of an object whose name is still taken. The server finds that out last, after validation and admission.
func (x Executor) tryOut(ctx context.Context, c *change.Change, successor change.Apply) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := x.API.create(ctx, c.Key, successor.Object, true, x.Fields)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (a *API) apply(ctx context.Context, c *change.Change, op change.Apply, fields *expr.Fields) (kube.Object, error) {
	expected := map[string]any{"resourceVersion": noObjectsVersion}
	if c.Object != nil {
		// With a UID, the server does not create the object anew.
		expected = map[string]any{"uid": c.Object.UID(), "resourceVersion": c.Object.ResourceVersion()}
	}
	if op.Handover != nil && !c.DryRun {
		handed, err := a.patch(ctx, c, change.MergePatch{Patch: op.Handover}, fields)
		if err != nil {
			return nil, err
		}
		expected["resourceVersion"] = handed.ResourceVersion()
	}
	body, err := json.Marshal(op.Object.Merged(kube.Object{"metadata": expected}))
	if err != nil {
		return nil, err
	}
	body = unsafeInYAML.ReplaceAllFunc(body, func(char []byte) []byte { return fmt.Appendf(nil, `\u%04x`, []rune(string(char))[0]) })
	request := at(a.client.Patch(types.ApplyPatchType), c.Key).Param("fieldManager", op.Manager).Param("force", "true")
	if c.DryRun {
		request = request.Param("dryRun", metav1.DryRunAll)
	}
	return send(ctx, strictly(request), json.RawMessage(body), fields)
}
