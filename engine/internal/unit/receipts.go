package unit

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/history"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/status"
)

const (
	// flushGrace is how long the last receipts get at shutdown.
	flushGrace = 2 * time.Second
	// mayStillLand is how long after it was sent the API server may carry out a request that it has not answered.
	mayStillLand = 2 * time.Minute
)

// receipts is a session's part in the history.
type receipts struct {
	*history.Recorder
	// unanswered has, by UID, the receipts of deletes that may have happened. The watch settles that.
	unanswered sync.Map
}

// receipt records a destroying change, and returns what its log line says besides.
func (r *reconcile) receipt(c *change.Change, outcome change.Result, err error) []any {
	if !c.Op.Effects().Destroys || outcome.Status != change.Done || err != nil && (c.DryRun || !unclear(err)) {
		return nil
	}
	receipt := &history.Receipt{
		At: r.now().UTC(), Rule: c.Rule, RulesDigest: r.binding.set.Digest, Action: string(c.Kind),
		APIVersion: c.Key.Type.APIVersion(), Kind: c.Key.Type.Kind, Namespace: c.Key.Namespace, Name: c.Key.Name, UID: c.Object.UID(),
		Reason: c.Reason, Values: kube.Truncate(c.Values(), status.MaxLogged),
	}
	archives := c.Archive != nil && !c.DryRun
	if archives {
		stored := r.archive.Stored(c)
		receipt.Archived, receipt.KeptUntil = !c.Archive.Default || !stored.KeptUntil.IsZero(), stored.KeptUntil
		receipt.LeftOutSecrets, receipt.Volumes = stored.LeftOut, stored.Volumes
	}
	switch {
	case err != nil && c.Object.Deleting():
		// It is going to go whether or not the request got through.
	case err != nil:
		r.awaitDeletion(c.Key, receipt)
	case !c.DryRun:
		r.receipts.unanswered.Delete(receipt.UID)
		r.receipts.Add(*receipt)
		r.news.removal(c.Key, receipt)
		if archives {
			r.archive.Forget(c)
		}
	}
	return logged(receipt)
}

func logged(receipt *history.Receipt) []any {
	attributes := []any{"uid", receipt.UID}
	if receipt.Values != "" {
		attributes = append(attributes, "values", receipt.Values)
	}
	if receipt.Archived {
		attributes = append(attributes, "archived", true)
	}
	return attributes
}

// unclear reports whether a request may have been carried out despite its error.
func unclear(err error) bool {
	answer, answered := errors.AsType[*apierrors.StatusError](err)
	return !answered || answer.ErrStatus.Code >= 500
}

func (r *reconcile) awaitDeletion(key kube.Key, receipt *history.Receipt) {
	s := r.reconciler
	receipt.Unanswered = true
	s.receipts.unanswered.Store(receipt.UID, receipt)
	time.AfterFunc(mayStillLand, func() { s.receipts.unanswered.CompareAndDelete(receipt.UID, receipt) })
	// The watch may have been quicker than the error.
	if informer := r.binding.caches.Informers[key.Type]; informer != nil {
		s.settleReceipt(key, receipt.UID, informer.Store().Get(key.Namespace, key.Name))
	}
}

// settleReceipt records an unanswered delete if what is now under its key shows that the object went.
func (s *reconciler) settleReceipt(key kube.Key, uid string, now kube.Object) {
	if now.UID() == uid && !now.Deleting() {
		return
	}
	if found, awaited := s.receipts.unanswered.LoadAndDelete(uid); awaited {
		receipt := found.(*history.Receipt)
		s.receipts.Add(*receipt)
		s.news.removal(key, receipt)
		s.options.Logger.Info("gone after a request that got no answer",
			slices.Concat([]any{"rule", receipt.Rule, "object", key.String(), "reason", receipt.Reason}, logged(receipt))...)
	}
}

// flushReceipts writes the last of them, unless the Lease is lost.
func (s *session) flushReceipts() {
	ctx, cancel := context.WithTimeout(s.fence, flushGrace)
	defer cancel()
	if err := s.receipts.Flush(ctx); err != nil && !apierrors.IsForbidden(err) {
		s.options.Logger.Warn("the last receipts are not in the history", "error", err)
	}
}
