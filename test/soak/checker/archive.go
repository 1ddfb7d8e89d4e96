package checker

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	// ArchiveKey is where a Secret of the archive has its copies.
	ArchiveKey = "copies.jsonl.gz"
	// copyTrust is how long tend relies on a copy that it has seen stored.
	copyTrust = 5 * time.Second
	// expiryGrace is how long a Secret of the archive may outstay its time.
	expiryGrace = 10 * time.Second
)

// fingerprint is equal for an object and a true copy of that version.
func fingerprint(o *Object) string {
	return fmt.Sprint(o.GetUID(), " ", o.GetResourceVersion(), " ", o.Object["spec"])
}

// copiesIn reads a Secret as docs/stored-state.md describes it, up to any damage. The campaign's budget fits in one part.
func copiesIn(secret *Object) (fingerprints []string) {
	encoded, _, _ := unstructured.NestedString(secret.Object, "data", ArchiveKey)
	data, _ := base64.StdEncoding.DecodeString(encoded) // The API server stores nothing else.
	text, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil
	}
	for lines := json.NewDecoder(text); ; {
		var line struct{ Object map[string]any }
		if lines.Decode(&line) != nil {
			return fingerprints
		}
		fingerprints = append(fingerprints, fingerprint(&Object{Object: line.Object}))
	}
}

// HasCopy reports whether the archive holds this version of an object.
func (w World) HasCopy(o *Object) bool {
	return o != nil && w.count(Secrets, StateNamespace, func(secret *Object) bool {
		return slices.Contains(copiesIn(secret), fingerprint(o))
	}) > 0
}

func (r *replay) reportObjection(s step) string {
	if !expired(s.Old, s.latest) {
		return "it had not expired"
	}
	if r.world.HasCopy(s.Old) {
		return ""
	}
	trusted := r.before(s.latest, copyTrust+moment)
	for _, past := range slices.Backward(r.steps) {
		if past.Seen.Before(trusted) {
			break
		}
		if past.Resource == Secrets && past.Old != nil && (World{past.Key: past.Old}).HasCopy(s.Old) {
			return ""
		}
	}
	return "the archive had no copy of it"
}

func archiveTask(secret *Object, now time.Time) string {
	if until, err := time.Parse(time.RFC3339, secret.GetAnnotations()["kubetend.io/kept-until"]); err != nil || now.Sub(until) > expiryGrace {
		return "its copies have expired"
	}
	return ""
}
