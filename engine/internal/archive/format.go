package archive

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
)

// A batch is gzip members, one after the other, of JSON lines. Its bytes are cut into as many Secrets as they need.
const (
	formatVersion = 2
	dataKey       = "copies.jsonl.gz"
	secretType    = corev1.SecretType("kubetend.io/archive")
	instanceLabel = "kubetend.io/archive"

	versionAnnotation = "kubetend.io/format"
	batchAnnotation   = "kubetend.io/batch"
	// partAnnotation reads "2/3".
	partAnnotation    = "kubetend.io/part"
	bytesAnnotation   = "kubetend.io/bytes"
	expiresAnnotation = "kubetend.io/kept-until"
	// claimsAnnotation has a ShortUID for each claim of the batch whose volume was retained. The batch stays for as long as one is.
	claimsAnnotation = "kubetend.io/claims"
)

// line begins a copy if it has an Object. Otherwise it adds to the copy that began last.
type line struct {
	At         time.Time   `json:"at,omitzero"`
	KeptUntil  time.Time   `json:"keptUntil,omitzero"`
	Rule       string      `json:"rule,omitempty"`
	CleanupOf  string      `json:"cleanupOf,omitempty"`
	Finalizers Finalizers  `json:"finalizers,omitzero"`
	Secrets    bool        `json:"secrets,omitempty"`
	Object     kube.Object `json:"object,omitempty"`
	Content    kube.Object `json:"content,omitempty"`
	LeftOut    string      `json:"leftOutSecret,omitempty"`
	Generated  kube.Object `json:"generated,omitempty"`
	Volume     string      `json:"volume,omitempty"`
}

// Finalizers has, by finalizer, the names under which rules that add it or clean up for it keep their records.
type Finalizers map[string][]string

func finalizersOf(set *rules.Set) Finalizers {
	all := Finalizers{}
	for _, rule := range set.Rules {
		for _, action := range rule.Actions {
			var finalizer string
			switch verb := action.Verb.(type) {
			case *rules.AddFinalizer:
				finalizer = verb.Finalizer
			case *rules.Cleanup:
				finalizer = verb.Finalizer
			}
			if finalizer != "" && !slices.Contains(all[finalizer], rule.Name) {
				all[finalizer] = slices.Concat(all[finalizer], []string{rule.Name}, rule.RenamedFrom)
			}
		}
	}
	return all
}

// Copy is an object as it was when a rule set out to delete it.
type Copy struct {
	At     time.Time
	Rule   string
	Object kube.Object
	// Contents are what was in a Namespace, but for the Secrets that LeftOut names, or an owner's revisions, claims and generated objects.
	Contents []kube.Object
	LeftOut  []string
	// Secrets is set if the rule had `secrets: true`.
	Secrets bool
	// Generated identifies the objects that rules had made with random(), and that are not among the Contents.
	Generated []kube.Object
	// CleanupOf is the UID of the object in whose cleanup it was removed, if it was.
	CleanupOf string
	// Volumes were retained for its claims.
	Volumes []string
	// Finalizers are those of the rules then in force. A copy of format 1 has nil.
	Finalizers Finalizers
}

func selector(instance string) string { return instanceLabel + "=" + instance }

// newSecret holds one part of a batch. Parts count from 1.
func newSecret(instance, batch string, part, parts int, data []byte, expires time.Time, claims []string) *corev1.Secret {
	name := batch
	if parts > 1 {
		name += "-" + strconv.Itoa(part)
	}
	secret := &corev1.Secret{
		Type: secretType, Data: map[string][]byte{dataKey: data},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{instanceLabel: instance}, Annotations: map[string]string{
			kube.IgnoreAnnotation: "true",
			versionAnnotation:     strconv.Itoa(formatVersion),
			batchAnnotation:       batch,
			partAnnotation:        fmt.Sprintf("%d/%d", part, parts),
			bytesAnnotation:       strconv.Itoa(len(data)),
			expiresAnnotation:     expires.UTC().Format(time.RFC3339Nano),
		}},
	}
	if len(claims) > 0 {
		secret.Annotations[claimsAnnotation] = strings.Join(claims, " ")
	}
	return secret
}

// header is what a Secret's annotations say of it.
type header struct {
	batch       string
	part, parts int
	size        int64
	expires     time.Time
	claims      []string
}

func headerOf(annotations map[string]string) (h header, err error) {
	version, _ := strconv.Atoi(annotations[versionAnnotation]) // Zero is corrupt.
	if h.size, err = strconv.ParseInt(annotations[bytesAnnotation], 10, 32); err != nil || h.size < 0 {
		h.size = corev1.MaxSecretSize
	}
	if version > formatVersion {
		return h, fmt.Errorf("%w (format %d)", state.ErrNewer, version)
	}
	h.batch = annotations[batchAnnotation]
	_, partErr := fmt.Sscanf(annotations[partAnnotation], "%d/%d", &h.part, &h.parts)
	expires, timeErr := time.Parse(time.RFC3339, annotations[expiresAnnotation])
	if version < 1 || h.batch == "" || h.part < 1 || h.part > h.parts || errors.Join(err, partErr, timeErr) != nil {
		return h, errors.New("is corrupt: its annotations have been changed")
	}
	h.expires, h.claims = expires, strings.Fields(annotations[claimsAnnotation])
	return h, nil
}

// decode hands over the copies of a batch. Those of a member come only once its checksum has held.
func decode(batch []byte, found func(Copy)) error {
	var member gzip.Reader
	for rest := bytes.NewReader(batch); ; {
		if err := member.Reset(rest); err != nil {
			return err
		}
		member.Multistream(false)
		text, err := io.ReadAll(&member)
		if err != nil {
			return err
		}
		copies, err := parse(text)
		if err != nil {
			return err
		}
		for _, c := range copies {
			found(c)
		}
		if rest.Len() == 0 {
			return nil
		}
	}
}

func parse(member []byte) (copies []Copy, err error) {
	for text := range bytes.Lines(member) {
		var l line
		// This decoder keeps whole numbers whole.
		switch err := json.Unmarshal(text, &l); {
		case err != nil:
			return nil, err
		case l.Object != nil:
			copies = append(copies, Copy{At: l.At, Rule: l.Rule, Object: l.Object, CleanupOf: l.CleanupOf, Finalizers: l.Finalizers, Secrets: l.Secrets})
		case len(copies) == 0:
			return nil, errors.New("a line belongs to no copy")
		case l.Content != nil:
			copies[len(copies)-1].Contents = append(copies[len(copies)-1].Contents, l.Content)
		case l.Generated != nil:
			copies[len(copies)-1].Generated = append(copies[len(copies)-1].Generated, l.Generated)
		case l.Volume != "":
			copies[len(copies)-1].Volumes = append(copies[len(copies)-1].Volumes, l.Volume)
		default:
			copies[len(copies)-1].LeftOut = append(copies[len(copies)-1].LeftOut, l.LeftOut)
		}
	}
	return copies, nil
}
