package operate

import (
	"strings"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

func TestTimerOfADryRuleSurvivesARestartButNotGoingLive(t *testing.T) {
	s := newSite(t)
	const idle = "\n- {name: idle, resource: widgets.operate.test, for: 1h, dryRun: true, actions: [delete: {}]}"
	s.rules(idle)
	widget := s.widget("a", "")
	version := cluster.Get(t, widget).GetResourceVersion()
	tend := s.lead()
	state := testenv.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: s.ns, Name: s.ns + "-state"}
	var expiry time.Time
	s.reports("the timer, and its record", func(r report) bool {
		expiry = r.rule("idle").NextExpiry
		stored, _ := testenv.Field(cluster.Get(t, state), "data", "dry-timers.json").(string)
		return !expiry.IsZero() && strings.Contains(stored, "since")
	})
	tend.Kill()
	time.Sleep(time.Until(expiry.Add(time.Second - time.Hour)))

	tend = s.lead("--leader-elect=false")
	s.metric(tend, float64(expiry.Unix()), "tend_rule_next_expiry_timestamp_seconds")
	if cluster.Get(t, widget).GetResourceVersion() != version {
		t.Error("the dry rule has written to the object")
	}

	s.rules(strings.Replace(idle, "dryRun: true, ", "", 1))
	s.reports("a new timer", func(r report) bool { return r.rule("idle").NextExpiry.After(expiry) })
}
