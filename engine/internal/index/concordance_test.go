package index

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kubetend/tend/engine/internal/kube"
)

func TestMentionsAreFoundAlikeInWholeAndTrimmedObjects(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	fields := MentionFields(pods)
	fields.Add("metadata", "name")
	fields.Add("metadata", "namespace")
	store, whole := NewStore(), map[kube.Key]kube.Object{}
	for range 2000 {
		pod := randomPod(random)
		key := kube.KeyOf(pods, pod)
		var subscriptions Subscriptions
		query := Query{Type: pods, Mentions: true, Uses: Reference{secret, pick(random, "a", "b"), pick(random, "a", "b", "c", "d")}}
		subscriptions.Add(key, query)
		if woken := subscriptions.Concerned(pods, nil, fields.Trim(pod)); (len(woken) > 0) != query.Matches(pod) {
			t.Fatalf("%v wakes %v for %v", pod, woken, query.Uses)
		}
		if random.IntN(3) == 0 {
			store.Delete(key.Namespace, key.Name)
			delete(whole, key)
		} else {
			store.Put(fields.Trim(pod))
			whole[key] = pod
		}
		want := slices.DeleteFunc(slices.Collect(maps.Values(whole)), func(obj kube.Object) bool { return !query.Matches(obj) })
		if got := store.Find(query); !slices.Equal(names(got), names(want)) {
			t.Fatalf("%v is mentioned by %v, want %v", query.Uses, names(got), names(want))
		}
	}
}

func TestWhatCountsAsAMention(t *testing.T) {
	for text, want := range map[string]bool{
		"db": true, "--secret=db": true, "see db.": true, "$(NS)/db": true, `"a\ndb"`: true, "${db:password}": true,
		"db.password": true, "file_db": true, "secrets%2Fdb": true, `\u0022db\u0022`: true, "/api/v1/namespaces/a/secrets/db": true,
		"db-2": false, "mydb": false, "MYdb": false, "DB": false,
	} {
		obj := kube.Object{"kind": "Pod", "metadata": map[string]any{"namespace": "a"}, "spec": map[string]any{"args": []any{text}}}
		if got := (Query{Mentions: true, Uses: Reference{secret, "a", "db"}}).Matches(obj); got != want {
			t.Errorf("%s mentions db: %t", text, got)
		}
	}
}
