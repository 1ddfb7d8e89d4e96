package laptop

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubetend/tend/test/testenv"
)

type scan struct {
	Findings []struct {
		named
		Recipe, Size, Group string
	}
	Unverified []struct {
		named
		Recipe, Reason string
	}
	Skipped []struct {
		Type    string
		Recipes []string
	}
}

// within maps each finding whose namespace or name has a prefix to its recipe.
func (s scan) within(prefix string) map[string]string {
	found := map[string]string{}
	for _, f := range s.Findings {
		if strings.HasPrefix(f.Namespace, prefix) || strings.HasPrefix(f.Name, prefix) {
			found[f.String()] = f.Recipe
		}
	}
	return found
}

// plant fills a new namespace with waste and lookalikes, and notes which recipe should find what.
func plant(t *testing.T, want map[string]string) string {
	namespace := cluster.Namespace(t, "scan")
	for _, file := range []string{"lookalikes.yaml", "waste.yaml"} {
		text, err := os.ReadFile(filepath.Join("testdata", file))
		testenv.Must(t, err)
		for _, ref := range cluster.Apply(t, namespace, strings.ReplaceAll(string(text), "$NS", namespace)) {
			recipe := cluster.Get(t, ref).GetAnnotations()["test/recipe"]
			if recipe != "" {
				want[ref.String()] = recipe
			}
			if recipe == "stuck-deleting" {
				cluster.Delete(t, ref)
			}
		}
	}
	return namespace
}

func TestScan(t *testing.T) {
	want := map[string]string{}
	var namespace string
	for range 6 {
		namespace = plant(t, want)
	}
	cluster.Patch(t, testenv.Ref{APIVersion: "v1", Kind: "Namespace", Name: namespace}, "metadata: {labels: {team: web}}")

	t.Run("finds the waste and no lookalike, with one list of each type", func(t *testing.T) {
		user := reader(t)
		result := decoded[scan](t, user, "scan", "--group-by", "team")
		if diff := cmp.Diff(want, result.within("scan")); diff != "" || len(result.Skipped) > 0 {
			t.Errorf("skipped %v; findings (-want +got):\n%s", result.Skipped, diff)
		}
		for _, f := range result.Findings {
			if (f.Group == "web") != (f.Namespace == namespace) || f.Name == "old-data" && f.Size != "5Gi" {
				t.Errorf("%s has the group %q and the size %q", f, f.Group, f.Size)
			}
		}
		lists := map[string]int{}
		testenv.Eventually(t, "the lists are in the audit log", func() bool {
			clear(lists)
			for _, event := range cluster.Audit(t, user) {
				if address, _ := url.Parse(event.RequestURI); event.ObjectRef.Resource != "" && event.ResponseStatus.Code == 200 && !address.Query().Has("continue") {
					lists[fmt.Sprint(event.Verb, " ", event.ObjectRef.Resource, ".", event.ObjectRef.APIGroup)]++
				}
			}
			return lists["list pods."] > 0 && lists["list volumeattachments.storage.k8s.io"] > 0
		})
		for request, count := range lists {
			if count > 1 || !strings.HasPrefix(request, "list ") {
				t.Errorf("%d times: %s", count, request)
			}
		}
		if writes := cluster.Writes(t, user); len(writes) > 0 {
			t.Errorf("it wrote: %v", writes)
		}
	})

	t.Run("calls nothing unused that an unreadable type might use", func(t *testing.T) {
		user := cluster.User(t, "no-cronjobs", testenv.Allow("list", ",apps,autoscaling,networking.k8s.io", "*"), testenv.Allow("list", "batch", "jobs"))
		result := decoded[scan](t, user, "scan")
		var needing []string
		for _, skipped := range result.Skipped {
			if skipped.Type == "cronjobs.batch" {
				needing = skipped.Recipes
			}
		}
		for _, recipe := range []string{"unused-configmaps", "unused-pvcs", "unused-secrets", "stuck-deleting"} {
			if !slices.Contains(needing, recipe) {
				t.Errorf("%s is not among the recipes that need CronJobs: %v", recipe, needing)
			}
		}
		found := result.within("scan")
		for object, recipe := range found {
			if strings.HasPrefix(recipe, "unused-") || want[object] != recipe {
				t.Errorf("%s is reported by %s", object, recipe)
			}
		}
		if found["Job "+namespace+"/migrated"] != "finished-jobs" {
			t.Errorf("what can be read is not judged: %v", found)
		}
		if table := user.Tend(t, "scan").OK(t); !regexp.MustCompile(`(?m)^Skipped: .*cronjobs\.batch`).MatchString(table) || !strings.Contains(table, "there may be more") ||
			!strings.Contains(table, "because: listing is forbidden with these credentials\n") {
			t.Errorf("the table does not say what was skipped:\n%s", table)
		}
	})

	t.Run("lists as unverified what it cannot check with the types of the stock role view", func(t *testing.T) {
		user := cluster.User(t, "viewer", testenv.Allow("list", "apps,batch,autoscaling,networking.k8s.io", "*"),
			testenv.Allow("list", "", "configmaps,namespaces,persistentvolumeclaims,pods,replicationcontrollers,serviceaccounts,services"))
		var got []string
		for _, f := range decoded[scan](t, user, "scan").Unverified {
			if f.Namespace == namespace && strings.Contains(f.Reason, "could not be read") {
				got = append(got, f.Name)
			}
		}
		if diff := cmp.Diff([]string{"old-settings", "old-data"}, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})

	t.Run("works with a Role", func(t *testing.T) {
		user := cluster.User(t, "tenant")
		cluster.Grant(t, user, namespace, testenv.Allow("get,list", "*", "*"))
		own := map[string]string{}
		for object, recipe := range want {
			if strings.Contains(object, " "+namespace+"/") {
				own[object] = recipe
			}
		}
		if diff := cmp.Diff(own, decoded[scan](t, reader(t), "scan", "-n", namespace).within("")); diff != "" {
			t.Errorf("with the right to read all (-want +got):\n%s", diff)
		}
		result := decoded[scan](t, user, "scan", "-n", namespace)
		got := result.within("")
		for object, recipe := range got {
			if strings.HasPrefix(recipe, "unused-") {
				t.Errorf("%s is a finding, although no StorageClass could be read", object)
			}
		}
		for _, f := range result.Unverified {
			if strings.Contains(f.Reason, "could not be read") {
				got[f.String()] = f.Recipe
			}
		}
		if diff := cmp.Diff(own, got); diff != "" {
			t.Errorf("findings and unverified (-want +got):\n%s", diff)
		}
		if table := user.Tend(t, "scan").OK(t); !strings.HasSuffix(table, "tend scan -n NAMESPACE\n") {
			t.Errorf("without -n, want advice to add it:\n%s", table)
		}
	})
}
