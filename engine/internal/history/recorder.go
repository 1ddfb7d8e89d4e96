package history

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules/rbac"
)

const (
	// gather is how long receipts collect before they are written.
	gather = 2 * time.Second
	// maxPending bounds the receipts that wait while the history cannot be written. The oldest go first.
	maxPending = 4 * maxPage
	// maxText and maxNames keep a receipt well within a page.
	maxText, maxNames = 2000, 1000
	timeout           = 30 * time.Second
	topic             = "cannot store the history of deletes"
)

// Recorder writes receipts in batches, and sends nothing while there are none. Add is safe for concurrent use.
type Recorder struct {
	instance   string
	configMaps typedcore.ConfigMapInterface
	logger     *slog.Logger
	warn       func(topic string, err error)
	ready      chan struct{}

	// current is the page as stored at version, which is empty before its creation. It is nil until it has been read.
	current *page
	version string

	mu      sync.Mutex
	pending []byte
}

// NewRecorder returns a Recorder. warn is told the result of each write.
func NewRecorder(configMaps typedcore.ConfigMapInterface, instance string, logger *slog.Logger, warn func(topic string, err error)) *Recorder {
	return &Recorder{instance: instance, configMaps: configMaps, logger: logger, warn: warn, ready: make(chan struct{}, 1)}
}

// Add takes a receipt, and never waits.
func (r *Recorder) Add(receipt Receipt) {
	receipt.Reason, receipt.Values = kube.Truncate(receipt.Reason, maxText), kube.Truncate(receipt.Values, maxText)
	if names := receipt.LeftOutSecrets; len(names) > maxNames {
		receipt.LeftOutSecrets = append(slices.Clone(names[:maxNames]), fmt.Sprintf("and %d more", len(names)-maxNames))
	}
	receipt.Volumes = receipt.Volumes[:min(len(receipt.Volumes), maxNames)]
	line, _ := json.Marshal(receipt) // It holds nothing that can fail.
	r.mu.Lock()
	r.pending = newest(append(append(r.pending, line...), '\n'))
	r.mu.Unlock()
	select {
	case r.ready <- struct{}{}:
	default:
	}
}

func newest(lines []byte) []byte {
	if len(lines) > maxPending {
		_, lines, _ = bytes.Cut(lines[len(lines)-maxPending:], []byte("\n"))
	}
	return lines
}

// Run writes until ctx ends. What is left then is for Flush.
func (r *Recorder) Run(ctx context.Context) {
	defer r.warn(topic, nil)
	var retry <-chan time.Time
	for pause := gather; ; {
		select {
		case <-ctx.Done():
			return
		case <-r.ready:
		case <-retry:
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		err := r.Flush(ctx)
		if ctx.Err() == nil {
			r.warn(topic, err)
		}
		switch {
		case err == nil:
			pause, retry = gather, nil
		case apierrors.IsForbidden(err), errors.Is(err, state.ErrNewer):
			// This lasts until somebody acts, so only another delete is worth another try.
			pause, retry = min(2*pause, time.Minute), nil
		default:
			pause, retry = min(2*pause, time.Minute), time.After(0)
		}
	}
}

// Flush writes the receipts so far. It must not be called while Run runs.
func (r *Recorder) Flush(ctx context.Context) error {
	r.mu.Lock()
	lines := r.pending
	r.pending = nil
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	rest, err := r.write(ctx, lines)
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// The page was changed or deleted since it was last written.
		rest, err = r.write(ctx, rest)
	}
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.pending = newest(slices.Concat(rest, r.pending))
	}
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; deletes go on, and `tend rbac` prints the permissions", err)
	}
	return err
}

// write returns the lines that may not have been stored.
func (r *Recorder) write(ctx context.Context, lines []byte) (rest []byte, err error) {
	if len(lines) == 0 {
		return nil, nil
	}
	if r.current == nil {
		if err := r.load(ctx); err != nil {
			return lines, err
		}
	}
	next := *r.current
	r.current = nil
	for rest = lines; len(next.lines)+len(rest) > maxPage; next = (page{Number: next.Number + 1}) {
		fits := bytes.LastIndexByte(rest[:max(0, maxPage-len(next.lines))], '\n') + 1
		next.lines, rest = slices.Concat(next.lines, rest[:fits]), rest[fits:]
		full := next.configMap(r.instance, rbac.FullHistory(r.instance, next.Number))
		if _, err = r.configMaps.Update(ctx, full, metav1.UpdateOptions{}); apierrors.IsNotFound(err) {
			_, err = r.configMaps.Create(ctx, full, metav1.CreateOptions{})
		}
		if err != nil {
			return lines, err
		}
	}
	next.lines = slices.Concat(next.lines, rest)
	var stored *corev1.ConfigMap
	current := next.configMap(r.instance, rbac.CurrentHistory(r.instance))
	if current.ResourceVersion = r.version; r.version == "" {
		stored, err = r.configMaps.Create(ctx, current, metav1.CreateOptions{})
	} else {
		stored, err = r.configMaps.Update(ctx, current, metav1.UpdateOptions{})
	}
	if err != nil {
		return lines, err
	}
	r.current, r.version = &next, stored.ResourceVersion
	return nil, nil
}

func (r *Recorder) load(ctx context.Context) error {
	stored, err := r.configMaps.Get(ctx, rbac.CurrentHistory(r.instance), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		r.current, r.version = &page{}, ""
		return nil
	} else if err != nil {
		return err
	}
	if stored.Labels[instanceLabel] != r.instance {
		return fmt.Errorf("the ConfigMap %s lacks the label %s=%s, so it is left alone", stored.Name, instanceLabel, r.instance)
	}
	current, err := pageOf(stored)
	if errors.Is(err, state.ErrNewer) {
		return err
	} else if err != nil {
		r.logger.Error("the latest receipts are lost", "error", err)
	}
	r.current, r.version = &current, stored.ResourceVersion
	return nil
}
