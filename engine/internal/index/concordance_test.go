package index

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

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
		"-sdb": true, "-Sdb": true, "--sdb": false,
		"db-2": false, "mydb": false, "MYdb": false, "DB": false,
	} {
		obj := kube.Object{"kind": "Pod", "metadata": map[string]any{"namespace": "a"}, "spec": map[string]any{"args": []any{text}}}
		if got := (Query{Mentions: true, Uses: Reference{secret, "a", "db"}}).Matches(obj); got != want {
			t.Errorf("%s mentions db: %t", text, got)
		}
	}
}

func TestWhatNamesASecretWithoutAReference(t *testing.T) {
	pod := func(container string) string {
		return "kind: Pod, metadata: {namespace: b}, spec: {containers: [{" + container + "}]}"
	}
	file := func(text string) string {
		return "kind: ConfigMap, metadata: {namespace: b}, data: {file: " + strconv.Quote(strings.ReplaceAll(text, `\n`, "\n")) + "}"
	}
	custom := func(kind, namespace, name string) string {
		return "apiVersion: example.com/v1, kind: " + kind + ", metadata: {namespace: " + namespace + ", name: " + name + "}"
	}
	class := func(name string) string {
		return "kind: StorageClass, parameters: {csi.storage.k8s.io/node-stage-secret-name: '" + name + "'}"
	}
	marked := func(key string) string {
		return "kind: ConfigMap, metadata: {namespace: a, name: x-state, annotations: {kubetend.io/ignore: 'true'}}, data: {" + key + ": db-key}"
	}
	for text, want := range map[string]bool{
		class("db-${pvc.namespace}"):                                                   true,
		class("${pvc.namespace}-key"):                                                  true,
		class("${pvc.namespace}"):                                                      false,
		class("other-${pvc.name}-keys"):                                                false,
		marked("config.yaml"):                                                          true,
		marked("status.json"):                                                          false,
		custom("Cluster", "''", "db"):                                                  true,
		pod("args: ['--secret=a:db-key']"):                                             true,
		pod("args: [--secret=db-key.a]"):                                               true,
		pod("args: [--secret=a_db-key]"):                                               true,
		pod("args: [--secret=c_db-key]"):                                               false,
		pod("args: ['--secret=$(KEY_NAMESPACE)/db-key']"):                              true,
		pod("command: [sh, -c, 'read $NS/db-key']"):                                    true,
		pod("args: ['--secret=$(POD_NAMESPACE)/db-key']"):                              false,
		pod("args: ['${HOME}/db-key']"):                                                false,
		file(`<namespace>a</namespace><key>db-key</key>`):                              true,
		file(`<namespace>c</namespace><a>db-key</a>`):                                  false,
		pod("args: ['--namespaces=c, a', db-key]"):                                     true,
		file(`{"namespaces": ["c", "a"], "key": "db-key"}`):                            true,
		file(`{"namespaces": [\n  "c",\n  "a"\n], "key": "db-key"}`):                   true,
		file(`{"namespaces": ["c"], "a": "db-key"}`):                                   false,
		file(`{"namespace": "c", "a": "db-key"}`):                                      false,
		file(`namespaces:\n  - c\n  - a\nkey: db-key`):                                 true,
		file(`namespaces:\n  - c\nkeys:\n  - a\n  - db-key`):                           false,
		file(`args:\n  - --namespace\n  - a\n  - db-key`):                              true,
		pod("args: [--secret-namespace=a, --secret-name=db-key]"):                      true,
		pod("args: [--secret, db-key, --namespace, a]"):                                true,
		pod("args: [--secret=db-key, '--namespaces=c,a']"):                             true,
		pod("command: [sh, -c, kubectl get secret db-key -n a]"):                       true,
		pod("env: [{name: KEY_NS, value: a}, {name: KEY, value: db-key}]"):             true,
		pod("args: [--ns=c, --ns=d, --ns=e, --ns=f, --ns=g, --ns=a, db-key]"):          true,
		pod("args: [--secret-namespace=c, --secret-name=db-key, a]"):                   false,
		pod("args: [--dns=a, ./db-key]"):                                               false,
		pod("env: [{name: A, valueFrom: {secretKeyRef: {name: db-key}}}]"):             false,
		file(`{"keys":["db-key"],"keyNamespace":"a"}`):                                 true,
		file(`{"tenantTokenName": "db-key"}`):                                          true,
		file("the namespace a has no db-key"):                                          false,
		"kind: ConfigMap, metadata: {namespace: b}, data: {namespace: a, key: db-key}": true,
		"kind: Service, metadata: {namespace: b, annotations: {example.com/key-namespace: a, example.com/key: db-key}}":    true,
		"kind: PersistentVolume, metadata: {annotations: {volume.kubernetes.io/provisioner-deletion-secret-name: db-key}}": true,
		"kind: PersistentVolumeClaim, metadata: {namespace: a, name: db}":                                                  true,
		"kind: PersistentVolumeClaim, metadata: {namespace: b, name: db-key}":                                              true,
		"kind: PersistentVolumeClaim, metadata: {namespace: a, name: db}, spec: {volumeName: v}":                           false,
		custom("Cluster", "a", "db"): true,
		custom("Db", "a", "key"):     true,
		custom("Cluster", "a", "d"):  false,
		custom("Cluster", "b", "db"): false,
	} {
		var obj kube.Object
		if err := yaml.Unmarshal([]byte("{"+text+"}"), &obj); err != nil {
			t.Fatal(err)
		}
		if got := (Query{Mentions: true, Uses: Reference{secret, "a", "db-key"}}).Matches(obj); got != want {
			t.Errorf("%s mentions a/db-key: %t", text, got)
		}
	}
}

func TestACustomObjectMentionsTheClaimsOfAStatefulSetThatIsAway(t *testing.T) {
	cluster := kube.Object{"apiVersion": "example.com/v1", "kind": "Cluster", "metadata": map[string]any{"namespace": "a", "name": "my-db"}}
	for name, want := range map[string]bool{
		"pgdata-my-db-0": true, "data-0-my-db-kafka-12": true, "my-db-1": true, "data-my-dbs-0": false, "export-of-my-db": false,
	} {
		if got := (Query{Mentions: true, Uses: Reference{claim, "a", name}}).Matches(cluster); got != want {
			t.Errorf("it mentions %s: %t", name, got)
		}
	}
}
