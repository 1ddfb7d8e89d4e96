package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/client-go/util/workqueue"

	"github.com/kubetend/tend/engine/internal/state"
)

// metrics has no label for an object, so its size goes with the number of rules alone.
type metrics struct {
	registry                           *prometheus.Registry
	actions, errors, reloads, requests *prometheus.CounterVec
	lateness, requestTime              *prometheus.HistogramVec
	visits, panics                     prometheus.Counter
	queue                              *queueMetrics
	warnings                           prometheus.Gauge
	// rules has the names that may have series, true for those in force. It belongs to the goroutine of Run.
	rules map[string]bool
}

func newMetrics(c *Controller) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), ruleCollector{c})
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return factory.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 4, 10)}, labels)
	}
	gauge := func(name, help string, value func() float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	queueGauge := func(name, help string) prometheus.Gauge {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"name"}).WithLabelValues("tend")
	}
	gauge("tend_leader", "1 while this process is the one that writes.", func() float64 { return oneIf(c.term.Load() != nil) })
	gauge("tend_rules_valid", "0 while the latest rules are refused and older ones are in force.", func() float64 { return oneIf(c.rulesError.Load() == nil) })
	gauge("tend_clock_skew_seconds", "How far this clock is known to be ahead of the API server's.", func() float64 { return c.skew.estimate().Seconds() })
	m := &metrics{
		registry:    registry,
		rules:       map[string]bool{},
		warnings:    factory.NewGauge(prometheus.GaugeOpts{Name: "tend_warnings", Help: "Troubles of the whole instance, which the log names."}),
		actions:     counter("tend_actions_total", "Changes, by result.", "rule", "action", "result"),
		errors:      counter("tend_rule_errors_total", "Errors reported; one that persists counts once.", "rule"),
		reloads:     counter("tend_reloads_total", "Changes to the rules, by result.", "result"),
		requests:    counter("rest_client_requests_total", "Requests to the API server.", "method", "code"),
		lateness:    histogram("tend_action_lateness_seconds", "Time from a deadline to the end of its delete.", "rule"),
		requestTime: histogram("rest_client_request_duration_seconds", "Time until the API server answers.", "verb"),
		visits:      counter("tend_visits_total", "Evaluations of an object.").WithLabelValues(),
		panics:      counter("tend_visit_panics_total", "Visits that ended in a panic.").WithLabelValues(),
		queue: &queueMetrics{
			depth:      queueGauge("workqueue_depth", "Objects waiting for a worker."),
			unfinished: queueGauge("workqueue_unfinished_work_seconds", "Time spent on visits still under way."),
			longest:    queueGauge("workqueue_longest_running_processor_seconds", "Age of the oldest visit under way."),
			adds:       counter("workqueue_adds_total", "Objects queued.", "name").WithLabelValues("tend"),
			retries:    counter("workqueue_retries_total", "Visits repeated after a conflict or panic.", "name").WithLabelValues("tend"),
			waiting:    histogram("workqueue_queue_duration_seconds", "Time that objects wait for a worker.", "name").WithLabelValues("tend"),
			working:    histogram("workqueue_work_duration_seconds", "Time that visits take.", "name").WithLabelValues("tend"),
		},
	}
	m.reloads.WithLabelValues("success")
	m.reloads.WithLabelValues("error")
	return m
}

// addRules notes the rules that may have series from now on.
func (m *metrics) addRules(statuses []state.RuleStatus) {
	for name := range m.rules {
		m.rules[name] = false
	}
	for _, status := range statuses {
		m.rules[status.Name] = true
		m.errors.WithLabelValues(status.Name) // From zero, so that a rate shows the first error.
	}
}

// dropOldRules drops the series of earlier rules, which a visit still under way would bring back.
func (m *metrics) dropOldRules() {
	for name, current := range m.rules {
		if current {
			continue
		}
		delete(m.rules, name)
		for _, series := range []*prometheus.MetricVec{m.actions.MetricVec, m.errors.MetricVec, m.lateness.MetricVec} {
			series.DeletePartialMatch(prometheus.Labels{"rule": name})
		}
	}
}

func oneIf(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}

type queueMetrics struct {
	depth, unfinished, longest prometheus.Gauge
	adds, retries              prometheus.Counter
	waiting, working           prometheus.Observer
}

// NewDepthMetric is called for each term's queue, which starts empty.
func (q *queueMetrics) NewDepthMetric(string) workqueue.GaugeMetric {
	q.depth.Set(0)
	return q.depth
}
func (q *queueMetrics) NewAddsMetric(string) workqueue.CounterMetric           { return q.adds }
func (q *queueMetrics) NewRetriesMetric(string) workqueue.CounterMetric        { return q.retries }
func (q *queueMetrics) NewLatencyMetric(string) workqueue.HistogramMetric      { return q.waiting }
func (q *queueMetrics) NewWorkDurationMetric(string) workqueue.HistogramMetric { return q.working }
func (q *queueMetrics) NewUnfinishedWorkSecondsMetric(string) workqueue.SettableGaugeMetric {
	return q.unfinished
}
func (q *queueMetrics) NewLongestRunningProcessorSecondsMetric(string) workqueue.SettableGaugeMetric {
	return q.longest
}

// ruleCollector reports the leader's view of each rule as it is when scraped.
type ruleCollector struct{ c *Controller }

var (
	ruleLabel   = []string{"rule"}
	ruleState   = prometheus.NewDesc("tend_rule_state", "1 for the state that the rule is in.", []string{"rule", "state"}, nil)
	ruleMatches = prometheus.NewDesc("tend_rule_matches", "Objects that pass match, when and keep.", ruleLabel, nil)
	ruleFailing = prometheus.NewDesc("tend_rule_failing_objects", "Objects on which the rule has an error now.", ruleLabel, nil)
	ruleStuck   = prometheus.NewDesc("tend_rule_stuck_cleanups", "Deletions that are blocked until a person steps in.", ruleLabel, nil)
	ruleExpiry  = prometheus.NewDesc("tend_rule_next_expiry_timestamp_seconds", "When the rule next deletes, if it knows.", ruleLabel, nil)
)

func (ruleCollector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{ruleState, ruleMatches, ruleFailing, ruleStuck, ruleExpiry} {
		descriptions <- description
	}
}

func (r ruleCollector) Collect(samples chan<- prometheus.Metric) {
	t, g := r.c.term.Load(), r.c.generation.Load()
	if t == nil || g == nil {
		return
	}
	for _, rule := range t.ruleStatuses(g) {
		sample := func(description *prometheus.Desc, value float64, labels ...string) {
			samples <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, append([]string{rule.Name}, labels...)...)
		}
		for _, phase := range []state.Phase{state.Active, state.Waiting, state.Forbidden, state.Halted, state.Removed} {
			sample(ruleState, oneIf(rule.State == phase), string(phase))
		}
		sample(ruleMatches, float64(rule.Matches))
		sample(ruleFailing, float64(rule.Failing))
		sample(ruleStuck, float64(rule.Stuck))
		if !rule.NextExpiry.IsZero() {
			sample(ruleExpiry, float64(rule.NextExpiry.UnixMilli())/1000)
		}
	}
}
