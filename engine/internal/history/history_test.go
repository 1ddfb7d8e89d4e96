package history

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"reflect"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/volume"
)

// fake holds ConfigMaps by name.
type fake struct {
	typedcore.ConfigMapInterface
	stored map[string]*corev1.ConfigMap
}

func (f fake) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.ConfigMap, error) {
	if f.stored[name] == nil {
		return nil, apierrors.NewNotFound(corev1.Resource("configmaps"), name)
	}
	return f.stored[name], nil
}

func (f fake) Create(_ context.Context, next *corev1.ConfigMap, _ metav1.CreateOptions) (*corev1.ConfigMap, error) {
	next.ResourceVersion, f.stored[next.Name] = "1", next
	return next, nil
}

func (f fake) Update(ctx context.Context, next *corev1.ConfigMap, _ metav1.UpdateOptions) (*corev1.ConfigMap, error) {
	if _, err := f.Get(ctx, next.Name, metav1.GetOptions{}); err != nil {
		return nil, err
	}
	return f.Create(ctx, next, metav1.CreateOptions{})
}

func fixture(t *testing.T, name string) fake {
	t.Helper()
	stored := &corev1.ConfigMap{}
	text, err := os.ReadFile("testdata/" + name)
	if err = errors.Join(err, json.Unmarshal(text, stored)); err != nil {
		t.Fatal(err)
	}
	return fake{stored: map[string]*corev1.ConfigMap{stored.Name: stored}}
}

func (f fake) recorder() *Recorder { return NewRecorder(f, "tend", slog.New(slog.DiscardHandler), nil) }

func (f fake) read(t *testing.T) []Receipt {
	t.Helper()
	receipts, damage, err := Read(t.Context(), f, "tend")
	if err = errors.Join(append(damage, err)...); err != nil {
		t.Fatal(err)
	}
	return receipts
}

func TestHistoryOfVersion1OpensWhole(t *testing.T) {
	want := []Receipt{{
		At: time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC), Rule: "previews", RulesDigest: "565ad6f1c41b", Action: "delete",
		APIVersion: "v1", Kind: "Namespace", Name: "preview", UID: "4", Reason: "matches", Values: "size(related.pods) = 0",
		Archived: true, LeftOutSecrets: []string{"password"}, Unanswered: true,
	}}
	if got := fixture(t, "v1.json").read(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestHistoryKeepsTheNewestOfAHundredThousandReceipts(t *testing.T) {
	const count = 100_000
	f := fixture(t, "v1.json")
	r := f.recorder()
	for i := 1; i <= count; i++ {
		if r.Add(Receipt{At: time.Unix(2e9+int64(i), 0), Name: strconv.Itoa(i)}); i%10_000 != 0 {
			continue
		}
		if err := r.Flush(t.Context()); err != nil {
			t.Fatal(err)
		}
		if i == count/2 {
			r = f.recorder()
		}
	}
	receipts := f.read(t)
	if len(f.stored) != 9 || len(receipts) < 40_000 || len(receipts) == count {
		t.Fatalf("%d ConfigMaps hold %d receipts", len(f.stored), len(receipts))
	}
	for i, receipt := range receipts {
		if want := strconv.Itoa(count - len(receipts) + 1 + i); receipt.Name != want {
			t.Fatalf("receipt %d is %s, want %s", i, receipt.Name, want)
		}
	}
}

func TestCorruptPageIsReplacedAndANewerOneLeftAlone(t *testing.T) {
	var newer bytes.Buffer
	compressor := gzip.NewWriter(&newer)
	_, _ = compressor.Write([]byte(`{"version":2}`))
	_ = compressor.Close()
	for data, want := range map[string]error{"junk": nil, newer.String(): state.ErrNewer} {
		f := fixture(t, "v1.json")
		f.stored["tend-history"].BinaryData[dataKey] = []byte(data)
		if _, damage, _ := Read(t.Context(), f, "tend"); len(damage) != 1 {
			t.Errorf("the damage is %v", damage)
		}
		r := f.recorder()
		r.Add(Receipt{Name: "a"})
		err := r.Flush(t.Context())
		if kept := string(f.stored["tend-history"].BinaryData[dataKey]) == data; !errors.Is(err, want) || kept != (want != nil) {
			t.Errorf("got %v, want %v; the page is kept: %t", err, want, kept)
		}
	}
}

func TestReceiptWithVolumesOpensWhole(t *testing.T) {
	until := time.Date(2026, 2, 3, 9, 0, 0, 0, time.UTC)
	receipts, damage, err := Read(t.Context(), fixture(t, "v1-volumes.json"), "tend")
	if err != nil || len(damage) > 0 || len(receipts) != 1 || !receipts[0].KeptUntil.Equal(until) ||
		!reflect.DeepEqual(receipts[0].Volumes, []volume.Kept{{Name: "disk", Claim: "shop/data", Bytes: 1024, Until: until}}) {
		t.Errorf("got %+v, %v and %v", receipts, damage, err)
	}
}
