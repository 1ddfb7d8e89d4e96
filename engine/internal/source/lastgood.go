package source

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/statestore"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/yamldoc"
)

const (
	// maxStored leaves room for metadata in a ConfigMap, which holds 1 MiB. maxUnpacked bounds what that is unpacked to.
	maxStored   = 1000 << 10
	maxUnpacked = 64 << 20
)

// recall puts in force what the last leader ran of each ConfigMap. The present texts then count as edits.
func (s *Sets) recall(ctx context.Context) {
	stored, err := s.readLastGood(ctx)
	// Storing them reports a lack of the permission.
	if err != nil && (!apierrors.IsForbidden(err) || s.Refusals() != nil) {
		s.config.Logger.Warn("cannot use the last good rules", "error", err)
	}
	if err == nil {
		s.resume(stored)
	}
}

func (s *Sets) resume(stored state.LastGood) {
	load := func(what string, storedFiles []state.RulesFile) (*rules.Set, []yamldoc.Source) {
		var files []yamldoc.Source
		for _, file := range storedFiles {
			files = append(files, yamldoc.Source{Name: file.Name, Data: []byte(file.Text)})
		}
		good, err := rules.Load(files)
		if err != nil {
			s.config.Logger.Warn("cannot use the last good rules", "configmap", what, "error", err)
			return nil, nil
		}
		good.Warnings = nil
		return good, files
	}
	for _, left := range slices.Backward(stored.Lingering) {
		if former, files := load("", left.Files); former != nil {
			s.lingering.add(slices.DeleteFunc(former.Rules, func(rule *rules.Rule) bool { return !slices.Contains(left.Rules, rule.Name) }), files, left.Until)
		}
	}
	claims := rules.NewClaims()
	for _, one := range s.sets {
		_ = claims.Add(one.good) // So far only the files are in force.
	}
	for _, name := range slices.Sorted(maps.Keys(stored.Sets)) {
		at := slices.IndexFunc(s.sets, func(one *set) bool { return one.latest.Name() == name })
		switch good, files := load(name, stored.Sets[name]); {
		case good == nil:
		case at < 0: // It went while no process ran.
			s.leave(good, files)
			for _, rule := range good.Rules {
				s.known[rule.Name] = true
			}
		case claims.Add(good) == nil:
			s.enforce(s.sets[at], good, files)
		}
	}
}

func storedFiles(files []yamldoc.Source) (stored []state.RulesFile) {
	for _, file := range files {
		stored = append(stored, state.RulesFile{Name: file.Name, Text: string(file.Data)})
	}
	return stored
}

func (s *Sets) readLastGood(ctx context.Context) (stored state.LastGood, err error) {
	c := s.config
	holder, err := c.Clients.Core.ConfigMaps(c.StateNamespace).Get(ctx, state.LastGoodName(c.Instance), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return stored, nil
	} else if err != nil {
		return stored, err
	}
	if stored, err = unpack(holder.BinaryData[state.LastGoodKey]); err != nil {
		return stored, fmt.Errorf("%s %w", holder.Name, err)
	}
	record, err := statestore.NewClient(c.Clients, c.Instance, c.StateNamespace).Get(ctx)
	if err != nil && !errors.Is(err, statestore.ErrMissing) {
		return stored, err
	}
	// Old rules may be the very ones that were fixed for deleting too much.
	if ran, _ := record.State(); ran.RulesDigest != "" && ran.RulesDigest != stored.RulesDigest {
		return stored, errors.New("other rules have run since they were stored")
	}
	return stored, nil
}

func unpack(packed []byte) (state.LastGood, error) {
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return state.LastGood{}, fmt.Errorf("is corrupt: %w", err)
	}
	text, err := io.ReadAll(io.LimitReader(unpacked, maxUnpacked))
	if err != nil {
		return state.LastGood{}, fmt.Errorf("is corrupt: %w", err)
	}
	return state.Decode[state.LastGood](string(text))
}

// pack leaves out the lingering rules and then the largest sets, which it names, until the rest fits.
func pack(stored state.LastGood) (packed []byte, leftOut []string) {
	size := func(name string) (bytes int) {
		for _, file := range stored.Sets[name] {
			bytes += len(file.Text)
		}
		return bytes
	}
	largest := slices.SortedFunc(maps.Keys(stored.Sets), func(a, b string) int { return size(b) - size(a) })
	for drop := 0; ; {
		for _, name := range largest[:drop] {
			delete(stored.Sets, name)
		}
		var buffer bytes.Buffer
		text, zipper := state.Encode(stored), gzip.NewWriter(&buffer)
		// A buffer takes every write.
		_, _ = io.WriteString(zipper, text)
		_ = zipper.Close()
		if buffer.Len() <= maxStored && len(text) <= maxUnpacked {
			return buffer.Bytes(), largest[:drop]
		}
		if stored.Lingering == nil {
			drop = min(2*drop+1, len(largest))
		}
		stored.Lingering = nil
	}
}

// Unstored reports whether the rules in force have yet to be stored as the last good ones.
func (s *Sets) Unstored() bool {
	return s.stored != s.inForce && s.config.hasConfigMaps()
}

func (s *Sets) lastGood() state.LastGood {
	stored := state.LastGood{Version: 1, RulesDigest: s.inForce.Digest, Sets: map[string][]state.RulesFile{}, Lingering: s.lingering.stored()}
	for _, one := range s.sets {
		if name := one.latest.Name(); name != "" && one.good != nil {
			stored.Sets[name] = storedFiles(one.goodFiles)
		}
	}
	return stored
}

// Store stores the rules of each ConfigMap as its last good ones.
func (s *Sets) Store(ctx context.Context, client typedcore.ConfigMapInterface) error {
	packed, leftOut := pack(s.lastGood())
	name := state.LastGoodName(s.config.Instance)
	holder, err := client.Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		_, err = client.Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{kube.IgnoreAnnotation: "true"}},
			BinaryData: map[string][]byte{state.LastGoodKey: packed},
		}, metav1.CreateOptions{})
	case err == nil && !bytes.Equal(holder.BinaryData[state.LastGoodKey], packed):
		if _, err = unpack(holder.BinaryData[state.LastGoodKey]); !errors.Is(err, state.ErrNewer) {
			holder.BinaryData = map[string][]byte{state.LastGoodKey: packed}
			_, err = client.Update(ctx, holder, metav1.UpdateOptions{})
		}
	}
	// What trying again cannot fix is tried at the next change of the rules, and by the next leader.
	if err == nil || errors.Is(err, state.ErrNewer) {
		s.stored = s.inForce
	}
	if err == nil && len(leftOut) > 0 {
		return fmt.Errorf("%s holds 1 MiB, so %d ConfigMaps are left out, the largest being %s", name, len(leftOut), leftOut[0])
	}
	return err
}
