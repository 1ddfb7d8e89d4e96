package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Teams sums up all RuleSets. No label comes from a team, so their number and their names add no series.
type Teams struct {
	Sets    *prometheus.GaugeVec
	Actions *prometheus.CounterVec
}

// WatchTeams adds the metrics of RuleSets.
func (m *Metrics) WatchTeams() Teams {
	factory := promauto.With(m.registry)
	return Teams{
		Sets:    factory.NewGaugeVec(prometheus.GaugeOpts{Name: "tend_rulesets", Help: "RuleSets, by the reason of their Ready condition."}, []string{"reason"}),
		Actions: factory.NewCounterVec(prometheus.CounterOpts{Name: "tend_ruleset_actions_total", Help: "Changes of all RuleSets, by result."}, []string{"action", "result"}),
	}
}

// Unserved returns Metrics that nobody scrapes, for a team's unit.
func Unserved() *Metrics {
	m := New(Sources{})
	m.registry, m.Queue = nil, nil
	return m
}
