package operate

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/kubetend/tend/test/testenv"
)

// pinned is every metric, with its type and labels. Dashboards and alerts depend on them.
var pinned = map[string]string{
	"rest_client_request_duration_seconds":        "HISTOGRAM verb",
	"rest_client_requests_total":                  "COUNTER code method",
	"tend_action_lateness_seconds":                "HISTOGRAM rule",
	"tend_actions_total":                          "COUNTER action result rule",
	"tend_archive_budget_bytes":                   "GAUGE",
	"tend_archive_bytes":                          "GAUGE",
	"tend_archive_full":                           "GAUGE",
	"tend_calls":                                  "GAUGE rule state",
	"tend_clock_skew_seconds":                     "GAUGE",
	"tend_leader":                                 "GAUGE",
	"tend_reloads_total":                          "COUNTER result",
	"tend_retained_volume_bytes":                  "GAUGE",
	"tend_retained_volumes":                       "GAUGE",
	"tend_rule_errors_total":                      "COUNTER rule",
	"tend_rule_failing_objects":                   "GAUGE rule",
	"tend_rule_matches":                           "GAUGE rule",
	"tend_rule_next_expiry_timestamp_seconds":     "GAUGE rule",
	"tend_paused":                                 "GAUGE rule",
	"tend_rule_state":                             "GAUGE rule state",
	"tend_rule_stuck_cleanups":                    "GAUGE rule",
	"tend_rules_valid":                            "GAUGE",
	"tend_visit_panics_total":                     "COUNTER",
	"tend_visits_total":                           "COUNTER",
	"tend_warnings":                               "GAUGE",
	"workqueue_adds_total":                        "COUNTER name",
	"workqueue_depth":                             "GAUGE name",
	"workqueue_longest_running_processor_seconds": "GAUGE name",
	"workqueue_queue_duration_seconds":            "HISTOGRAM name",
	"workqueue_retries_total":                     "COUNTER name",
	"workqueue_unfinished_work_seconds":           "GAUGE name",
	"workqueue_work_duration_seconds":             "HISTOGRAM name",
}

// withRuleSets are the metrics that --rulesets adds.
var withRuleSets = map[string]string{"tend_rulesets": "GAUGE reason", "tend_ruleset_actions_total": "COUNTER action result"}

func TestMetricsArePinnedAndNameNoObject(t *testing.T) {
	s := newSite(t)
	tend, rules := s.everyState()
	for _, rule := range rules {
		label := fmt.Sprintf("rule=%q", rule.Name)
		s.metric(tend, 1, "tend_rule_state", label)
		s.metric(tend, 1, "tend_rule_state", label, fmt.Sprintf("state=%q", rule.State))
		s.metric(tend, float64(rule.Matches), "tend_rule_matches", label)
		s.metric(tend, float64(rule.Failing), "tend_rule_failing_objects", label)
		s.metric(tend, float64(rule.Stuck), "tend_rule_stuck_cleanups", label)
	}
	s.metric(tend, float64(time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC).Unix()), "tend_rule_next_expiry_timestamp_seconds")
	s.metric(tend, 1, "tend_actions_total", `rule="expiring"`, `action="delete"`, `result="success"`)
	s.metric(tend, 1, "tend_action_lateness_seconds_count", `rule="expiring"`)
	s.metric(tend, 1, "tend_rule_errors_total", `rule="expiring"`)
	s.metric(tend, 1, "rest_client_requests_total", `method="DELETE"`, `code="200"`)
	s.metric(tend, 0, "workqueue_depth")

	text := tend.Metrics(t)
	for _, name := range []string{s.ns, "expiring-", "overdue", "orphan"} {
		if strings.Contains(text, name) {
			t.Errorf("the metrics name %s", name)
		}
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	testenv.Must(t, err)
	// It has series only while there are calls, which TestEditedJobsGiveTheirSlotsBack sees to.
	got := map[string]string{"tend_calls": pinned["tend_calls"]}
	for name, family := range families {
		if !strings.HasPrefix(name, "go_") && !strings.HasPrefix(name, "process_") {
			got[name] = family.GetType().String()
			for _, label := range family.GetMetric()[0].GetLabel() {
				got[name] += " " + label.GetName()
			}
		}
	}
	if diff := cmp.Diff(pinned, got); diff != "" {
		t.Errorf("metrics (-want +got):\n%s", diff)
	}
}

func TestGuideAndAlertsAgreeWithTheMetrics(t *testing.T) {
	t.Parallel()
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(testenv.Root(), name))
		testenv.Must(t, err)
		return string(text)
	}
	guide, alerts := read("docs/operating.md"), read("charts/tend/templates/alerts.yaml")
	all := maps.Clone(pinned)
	maps.Copy(all, withRuleSets)
	for name, shape := range all {
		labels := strings.Join(strings.Fields(shape)[1:], "`, `")
		if row := strings.Replace("| `"+name+"` | `"+labels+"` |", " `` ", " ", 1); !strings.Contains(guide, row) {
			t.Errorf("the guide has no row %s", row)
		}
	}
	for _, name := range regexp.MustCompile(`\b(tend|workqueue|rest_client)_\w+`).FindAllString(guide+alerts, -1) {
		if all[strings.TrimSuffix(strings.TrimSuffix(name, "_bucket"), "_count")] == "" {
			t.Errorf("there is no metric %s", name)
		}
	}
	alertsOf := func(text string) []string {
		return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`\bTend[A-Z]\w+`).FindAllString(text, -1))))
	}
	if diff := cmp.Diff(alertsOf(alerts), alertsOf(guide)); diff != "" {
		t.Errorf("alerts (-chart +guide):\n%s", diff)
	}
}
