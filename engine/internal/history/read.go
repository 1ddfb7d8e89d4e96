package history

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubetend/tend/rules/rbac"
)

// Read returns an instance's receipts, oldest first. A page that cannot be read is damage, and hides no other.
func Read(ctx context.Context, configMaps typedcore.ConfigMapInterface, instance string) (receipts []Receipt, damage []error, err error) {
	// The current page comes first, so that none is missed if it fills meanwhile.
	names := rbac.HistoryNames(instance)
	// A receipt is stored twice if a write was cut short, or its answer lost.
	seen := map[string]bool{}
	for _, name := range names {
		stored, err := configMaps.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		p, err := pageOf(stored)
		if err != nil {
			damage = append(damage, err)
		}
		for line := range bytes.Lines(p.lines) {
			var receipt Receipt
			if err := json.Unmarshal(line, &receipt); err != nil {
				damage = append(damage, fmt.Errorf("the ConfigMap %s is corrupt: %w", name, err))
				break
			}
			if !seen[string(line)] {
				seen[string(line)], receipts = true, append(receipts, receipt)
			}
		}
	}
	slices.SortStableFunc(receipts, func(a, b Receipt) int { return a.At.Compare(b.At) })
	return receipts, damage, nil
}
