package archive

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"weak"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

func fixture(t *testing.T, name string) (secrets []corev1.Secret) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err = errors.Join(err, json.Unmarshal(text, &secrets)); err != nil {
		t.Fatal(err)
	}
	return secrets
}

func readAll(secrets []corev1.Secret) (copies []Copy, damage error) {
	r := reader{unfinished: map[string]map[int][]byte{}, found: func(c Copy) { copies = append(copies, c) }}
	for i := range secrets {
		r.add(&secrets[i])
	}
	return copies, errors.Join(r.finish()...)
}

func TestArchiveOfVersion1OpensWhole(t *testing.T) {
	copies, damage := readAll(fixture(t, "v1.json"))
	var got []string
	for _, c := range copies {
		got = append(got, fmt.Sprintln(kube.Timestamp(c.At), c.Rule, c.Object.Name(), c.Object["data"], c.Object["spec"], len(c.Contents), c.LeftOut))
	}
	want := []string{
		"2026-01-31T09:00:00Z unused a map[key:value] <nil> 0 []\n",
		"2026-01-31T09:00:00Z unused b <nil> <nil> 0 []\n",
		"2026-01-31T09:00:00Z old c <nil> map[activeDeadlineSeconds:9007199254740993] 0 []\n",
		"2026-01-31T09:00:00Z previews preview <nil> <nil> 1 [password]\n",
	}
	if damage != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, damage, want)
	}
}

func TestArchiveOfVersion2OpensWhole(t *testing.T) {
	copies, damage := readAll(fixture(t, "v2.json"))
	var got []string
	for _, c := range copies {
		got = append(got, fmt.Sprint(c.Object.Name(), " ", len(c.Contents), c.Volumes, c.Finalizers, c.Finalizers != nil, c.Secrets, len(c.Generated)))
	}
	if want := []string{"db 1 [disk] map[example.com/backup:[backups]] true false 0", "a 0 [] map[] true false 0", "store 0 [] map[] true true 1"}; damage != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, damage, want)
	}
}

func TestDamageIsReportedAndHidesNoOtherBatch(t *testing.T) {
	for want, test := range map[string]struct {
		spoil func([]corev1.Secret)
		left  string
	}{
		"invalid checksum":     {func(s []corev1.Secret) { data := s[0].Data[dataKey]; data[len(data)-6]++ }, "a b preview"},
		"is corrupt: EOF":      {func(s []corev1.Secret) { s[0].Data = nil }, "preview"},
		"lacks a part":         {func(s []corev1.Secret) { s[1] = s[2] }, "a b c"},
		"have been changed":    {func(s []corev1.Secret) { s[0].Annotations = nil }, "preview"},
		state.ErrNewer.Error(): {func(s []corev1.Secret) { s[0].Annotations[versionAnnotation] = "3" }, "preview"},
	} {
		secrets := fixture(t, "v1.json")
		test.spoil(secrets)
		copies, damage := readAll(secrets)
		var names []string
		for _, c := range copies {
			names = append(names, c.Object.Name())
		}
		if left := strings.Join(names, " "); left != test.left || !strings.Contains(fmt.Sprint(damage), want) {
			t.Errorf("got %q and %v, want %q and %q", left, damage, test.left, want)
		}
	}
}

// fakeSecrets stores whatever it is sent, as mutate leaves it.
type fakeSecrets struct {
	typedcore.SecretInterface
	stored map[string]*corev1.Secret
	mutate func(*corev1.Secret)
}

func (f fakeSecrets) Create(ctx context.Context, secret *corev1.Secret, _ metav1.CreateOptions) (*corev1.Secret, error) {
	return f.Update(ctx, secret, metav1.UpdateOptions{})
}

func (f fakeSecrets) Update(_ context.Context, secret *corev1.Secret, _ metav1.UpdateOptions) (*corev1.Secret, error) {
	stored := *secret
	stored.ResourceVersion = "1"
	f.mutate(&stored)
	f.stored[stored.Name] = &stored
	return &stored, nil
}

func fakeWriter(mutate func(*corev1.Secret)) (writer, fakeSecrets) {
	secrets := fakeSecrets{stored: map[string]*corev1.Secret{}, mutate: mutate}
	s := &store{instance: "tend", secrets: secrets, known: map[string]*secret{}, open: map[term]*openBatch{}}
	return writer{&Archive{Config: Config{Budget: DefaultBudget, Now: time.Now}, store: s}, gzip.NewWriter(nil)}, secrets
}

func readTask(name string) *task {
	t := &task{key: kube.Key{Type: kube.Jobs, Name: name}}
	t.keepFor = 14 * 24 * time.Hour
	t.data = fmt.Appendf(nil, `{"object":{"metadata":{"name":%q,"uid":%q}}}`+"\n", name, state.Hash(name))
	return t
}

func TestHundredThousandCopiesTakeFewSecrets(t *testing.T) {
	w, secrets := fakeWriter(func(*corev1.Secret) {})
	for batch := range 1000 {
		var tasks []*task
		for i := range 100 {
			tasks = append(tasks, readTask(strconv.Itoa(batch*100+i)))
		}
		w.commit(t.Context(), tasks)
	}
	var stored []corev1.Secret
	var size int64
	for _, secret := range secrets.stored {
		stored, size = append(stored, *secret), size+int64(len(secret.Data[dataKey]))
	}
	if copies, damage := readAll(stored); len(copies) != 100_000 || damage != nil || len(stored) > 10 || size != w.store.used.Load() {
		t.Errorf("%d Secrets of %d bytes, counted as %d, hold %d copies: %v", len(stored), size, w.store.used.Load(), len(copies), damage)
	}
}

func TestCopyThatTheServerAltersIsNotStored(t *testing.T) {
	w, _ := fakeWriter(func(secret *corev1.Secret) { secret.Data = nil })
	altered := readTask("a")
	if w.commit(t.Context(), []*task{altered}); altered.phase != failed {
		t.Errorf("its phase is %d", altered.phase)
	}
}

func TestNothingHoldsAnArchiveThatHasCopiedAParent(t *testing.T) {
	w, _ := fakeWriter(func(*corev1.Secret) {})
	parent := readTask("a")
	w.parents, parent.finalized = &sync.Map{}, true
	w.commit(t.Context(), []*task{parent})
	if _, noted := w.parents.Load(parent.uid); !noted {
		t.Fatal("the parent's copy was not noted")
	}
	archive := weak.Make(w.Archive)
	if runtime.GC(); archive.Value() != nil {
		t.Error("it is still in memory")
	}
}
