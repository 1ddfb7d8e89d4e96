// Package history keeps a receipt of each delete in a bounded ring of ConfigMaps, and reads them back.
package history

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/volume"
)

const (
	formatVersion = 1
	dataKey       = "receipts.jsonl.gz"
	instanceLabel = "kubetend.io/history"
	// maxPage is the most text in a page, which then fits in a ConfigMap however badly it compresses.
	maxPage = 1_000_000
)

// Receipt records one delete.
type Receipt struct {
	At          time.Time `json:"at"`
	Rule        string    `json:"rule"`
	RulesDigest string    `json:"rulesDigest"`
	// Action is as in a plan.
	Action     string `json:"action"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
	Reason     string `json:"reason"`
	// Values are those that decided the conditions.
	Values   string `json:"values,omitempty"`
	Archived bool   `json:"archived"`
	// KeptUntil is when the copy expires. Receipts before 0.3.0 lack it.
	KeptUntil time.Time     `json:"keptUntil,omitzero"`
	Volumes   []volume.Kept `json:"volumes,omitempty"`
	// LeftOutSecrets were in a Namespace, and are not in its copy.
	LeftOutSecrets []string `json:"leftOutSecrets,omitempty"`
	// Unanswered is set if the request got no clear answer, and the object then went.
	Unanswered bool `json:"unanswered,omitempty"`
}

// Freed is the receipt of a retained volume that has got back the policy which destroys it.
func Freed(v volume.Volume, why string, at time.Time) Receipt {
	return Receipt{
		At: at.UTC(), Rule: v.Note.Rule, Action: "free", APIVersion: kube.Volumes.APIVersion(), Kind: kube.Volumes.Kind, Name: v.Name(), UID: v.UID(),
		Reason: "the volume of " + v.Claim().String() + ": " + why,
	}
}

// page is stored as gzip of JSON lines: the exported fields, and then a line for each receipt.
type page struct {
	Version int `json:"version"`
	Number  int `json:"page"`
	lines   []byte
}

func (p page) configMap(instance, name string) *corev1.ConfigMap {
	var data bytes.Buffer
	compressor := gzip.NewWriter(&data)
	p.Version = formatVersion
	// Neither a buffer nor two numbers can fail.
	_ = json.NewEncoder(compressor).Encode(p)
	_, _ = compressor.Write(p.lines)
	_ = compressor.Close()
	return &corev1.ConfigMap{BinaryData: map[string][]byte{dataKey: data.Bytes()}, ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{instanceLabel: instance}, Annotations: map[string]string{kube.IgnoreAnnotation: "true"},
	}}
}

func pageOf(stored *corev1.ConfigMap) (page, error) {
	p, err := decode(stored.BinaryData[dataKey])
	switch {
	case p.Version > formatVersion:
		return page{}, fmt.Errorf("the ConfigMap %s %w (format %d)", stored.Name, state.ErrNewer, p.Version)
	case err != nil:
		return page{}, fmt.Errorf("the ConfigMap %s is corrupt: %w", stored.Name, err)
	}
	return p, nil
}

func decode(data []byte) (p page, err error) {
	decompressor, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return p, err
	}
	text, err := io.ReadAll(io.LimitReader(decompressor, 2*maxPage))
	if err != nil {
		return p, err
	}
	first, lines, _ := bytes.Cut(text, []byte("\n"))
	if err = json.Unmarshal(first, &p); err == nil && (p.Version < 1 || p.Number < 0) {
		err = errors.New("it has no version")
	}
	p.lines = lines
	return p, err
}
