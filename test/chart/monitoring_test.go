package chart

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kubetend/tend/test/testenv"
)

func promtool(t *testing.T, args ...string) {
	t.Helper()
	install := exec.CommandContext(t.Context(), filepath.Join(testenv.Root(), "test", "tools.sh"), "promtool")
	install.Stderr = os.Stderr
	folder, err := install.Output()
	testenv.Must(t, err)
	if result := testenv.Offline(t).Exec(t, filepath.Join(strings.TrimSpace(string(folder)), "promtool"), args...); result.Status != 0 {
		t.Fatalf("promtool failed:\n%s%s", result.Stdout, result.Stderr)
	}
}

func alertRules(t *testing.T) string {
	t.Helper()
	return testenv.JSON(t, only(t, render(t, "--set=alerts.enabled=true"), "PrometheusRule").Object["spec"])
}

func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	for _, obj := range render(t, "--set=dashboard.enabled=true") {
		if obj.GetLabels()["grafana_dashboard"] == "1" {
			text, _ := testenv.Field(obj, "data", "system-tend.json").(string)
			testenv.Must(t, json.Unmarshal([]byte(text), &dashboard))
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no query")
	}
	return queries
}

func TestAlerts(t *testing.T) {
	t.Parallel()
	rules, cases := alertRules(t), readFile(t, "testdata/alerts_test.yaml")
	for _, alert := range regexp.MustCompile(`"alert":"(\w+)"`).FindAllStringSubmatch(rules, -1) {
		wantText(t, cases, `alertname="`+alert[1]+`"`)
	}
	path := testenv.TempFile(t, "alerts_test.yaml", cases)
	testenv.Must(t, os.WriteFile(filepath.Join(filepath.Dir(path), "alerts.yaml"), []byte(rules), 0o600))
	promtool(t, "test", "rules", path)
}

func TestQueriesParseAndNameMetricsThatExist(t *testing.T) {
	t.Parallel()
	queries := dashboardQueries(t)
	var records []string
	for _, query := range queries {
		records = append(records, "{record: panel, expr: "+testenv.JSON(t, query)+"}")
	}
	promtool(t, "check", "rules", testenv.TempFile(t, "panels.yaml", "groups: [{name: panels, rules: ["+strings.Join(records, ", ")+"]}]"))

	namespace := cluster.Namespace(t, "alerts")
	r := install(t, withRules(t, "rules: [{name: soon, resource: configmaps, actions: [{deleteExpired: {after: 2s, archive: 1d}}]}]", inNamespaces(namespace))...).start(t)
	cluster.WaitGone(t, cluster.Apply(t, namespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")...)
	series := []string{`tend_action_lateness_seconds_bucket{rule="soon",le="30"}`}
	for _, query := range append(queries, alertRules(t)) {
		metrics := regexp.MustCompile(`(\w+)\{namespace=`).FindAllStringSubmatch(query, -1)
		if len(metrics) == 0 {
			t.Errorf("%s reads no metric of this release", query)
		}
		for _, metric := range metrics {
			series = append(series, metric[1])
		}
	}
	for _, name := range series {
		served := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + `[ {]`)
		testenv.Eventually(t, name+" is served", func() bool { return served.MatchString(r.controller.Metrics(t)) })
	}
}
