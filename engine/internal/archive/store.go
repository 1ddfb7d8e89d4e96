package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/engine/internal/cluster"
)

const (
	// maxPart leaves a Secret's metadata room below 1 MiB.
	maxPart = 1_000_000
	// maxOpen is the size up to which a batch is added to. Each addition writes all of it again.
	maxOpen        = 512 << 10
	requestTimeout = 30 * time.Second
)

// store is the archive's Secrets. It belongs to the writer, but for the atomic fields.
type store struct {
	instance string
	secrets  typedcore.SecretInterface
	metadata metadata.ResourceInterface

	known map[string]*secret
	// open has the batch that takes further copies, by how long they are kept.
	open map[term]*openBatch
	// stale is set while known may not be what the API server has.
	stale    bool
	listedAt time.Time

	used atomic.Int64
	// unlisted is why the last list failed.
	unlisted atomic.Pointer[error]
}

// secret is a Secret as this process wrote or first saw it.
type secret struct {
	name, version string
	header
	// lost is set once it is gone, or somebody else has changed it. Until then it was whole at seenAt.
	lost   atomic.Bool
	seenAt atomic.Pointer[time.Time]
}

// term is how long copies are kept. Those with volumes may have to stay longer, and so share no batch with others.
type term struct {
	keepFor time.Duration
	volumes bool
}

type openBatch struct {
	*secret
	data   []byte
	closes time.Time
}

func newStore(clients *cluster.Clients, instance, namespace string) (*store, error) {
	clients, err := clients.With(func(config *rest.Config) {
		config.Timeout, config.ContentType = requestTimeout, runtime.ContentTypeProtobuf
	})
	if err != nil {
		return nil, err
	}
	return &store{
		instance: instance, secrets: clients.Core.Secrets(namespace), stale: true, known: map[string]*secret{}, open: map[term]*openBatch{},
		metadata: clients.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(namespace),
	}, nil
}

func (s *store) failure() error {
	if err := s.unlisted.Load(); err != nil {
		return *err
	}
	return nil
}

// list finds out what is stored. A Secret that it cannot make sense of counts against the budget, and is never removed.
func (s *store) list(ctx context.Context) (damage, err error) {
	found, err := s.metadata.List(ctx, metav1.ListOptions{LabelSelector: selector(s.instance)})
	now := time.Now()
	if s.listedAt, s.stale = now, err != nil; err != nil {
		s.unlisted.Store(&err)
		return nil, err
	}
	s.unlisted.Store(nil)
	known, used := map[string]*secret{}, int64(0)
	for _, item := range found.Items {
		h, err := headerOf(item.Annotations)
		if err != nil && damage == nil {
			damage = fmt.Errorf("the Secret %s %w", item.Name, err)
		}
		current := s.known[item.Name]
		if current == nil || current.version != item.ResourceVersion {
			current = &secret{name: item.Name, version: item.ResourceVersion, header: h}
		}
		current.seenAt.Store(&now)
		known[item.Name], used = current, used+h.size
	}
	for name, old := range s.known {
		if known[name] != old {
			old.lost.Store(true)
		}
	}
	s.known = known
	s.used.Store(used)
	return damage, nil
}

// add stores a member, and returns the Secrets that hold it.
func (s *store) add(ctx context.Context, member []byte, keepFor time.Duration, claims []string, now time.Time) ([]*secret, error) {
	kept := term{keepFor, len(claims) > 0}
	expires := now.Add(keepFor)
	if open := s.open[kept]; open != nil && !open.lost.Load() && now.Before(open.closes) && len(open.data)+len(member) <= maxOpen {
		data := slices.Concat(open.data, member)
		next := newSecret(s.instance, open.batch, 1, 1, data, slices.MaxFunc([]time.Time{open.expires, expires}, time.Time.Compare), slices.Concat(open.claims, claims))
		switch err := s.write(ctx, next, open.secret); {
		case err == nil:
			open.data = data
			return []*secret{open.secret}, nil
		case !apierrors.IsConflict(err) && !apierrors.IsNotFound(err):
			return nil, err
		}
		// Somebody else has been at it, so it is trusted no longer.
		open.lost.Store(true)
	}

	batch := fmt.Sprintf("%s-archive-%s-%s", s.instance, now.UTC().Format("20060102-150405"), rand.String(5))
	parts := slices.Collect(slices.Chunk(member, maxPart))
	var written []*secret
	for i, part := range parts {
		next := &secret{}
		if err := s.write(ctx, newSecret(s.instance, batch, i+1, len(parts), part, expires, claims), next); err != nil {
			for _, useless := range written {
				_ = s.remove(ctx, useless) // Or else it goes when it expires.
			}
			return nil, err
		}
		written = append(written, next)
	}
	if len(member) < maxOpen {
		// A batch goes with its last copy, so the first stays at most a tenth longer than asked.
		s.open[kept] = &openBatch{secret: written[0], data: member, closes: now.Add(keepFor / 10)}
	}
	return written, nil
}

// write creates a Secret or, if known has a version, replaces that version.
func (s *store) write(ctx context.Context, next *corev1.Secret, known *secret) (err error) {
	var answer *corev1.Secret
	if next.ResourceVersion = known.version; known.version == "" {
		answer, err = s.secrets.Create(ctx, next, metav1.CreateOptions{})
	} else {
		answer, err = s.secrets.Update(ctx, next, metav1.UpdateOptions{})
	}
	var h header
	if err == nil {
		h, err = headerOf(answer.Annotations)
		if err != nil || !bytes.Equal(answer.Data[dataKey], next.Data[dataKey]) || answer.Labels[instanceLabel] != s.instance {
			known.lost.Store(true)
			err = errors.New("the API server stored something other than what was sent; see its mutating admission checks")
		}
	}
	if err != nil {
		s.stale = true
		return unnamed(err, next.Name, s.instance)
	}
	s.used.Add(h.size - known.size)
	known.name, known.version, known.header = answer.Name, answer.ResourceVersion, h
	known.seenAt.Store(new(time.Now()))
	s.known[known.name] = known
	return nil
}

// unnamed takes a new Secret's name out of an error, so that the same failure reads the same each time.
func unnamed(err error, name, instance string) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), name, instance+"-archive-*"))
}

func (s *store) expire(ctx context.Context, now time.Time, keepsAny func(claims []string) bool) error {
	for _, known := range s.known {
		if !known.expires.IsZero() && now.After(known.expires) && (len(known.claims) == 0 || !keepsAny(known.claims)) {
			if err := s.remove(ctx, known); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *store) remove(ctx context.Context, known *secret) error {
	known.lost.Store(true)
	err := s.secrets.Delete(ctx, known.name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &known.version}})
	if err != nil && !apierrors.IsNotFound(err) {
		s.stale = true
		if apierrors.IsConflict(err) {
			return nil // The next list says when it expires now.
		}
		return unnamed(err, known.name, s.instance)
	}
	delete(s.known, known.name)
	s.used.Add(-known.size)
	return nil
}
