// Package metrics is what a running controller serves over HTTP: its metrics and its probes.
package metrics

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/client-go/util/workqueue"

	"github.com/kubetend/tend/engine/internal/state"
)

// Sources are asked at each scrape, on the scrape's goroutine. None may wait for an expression.
type Sources struct {
	Leading, RulesValid func() bool
	Skew                func() time.Duration
	Warnings            func() int
	// Rules is empty on a standby.
	Rules func() []state.RuleStatus
}

// Metrics has no label for an object, so its size goes with the number of rules alone.
type Metrics struct {
	Actions, Errors, Reloads    *prometheus.CounterVec
	Lateness                    *prometheus.HistogramVec
	Reconciles, Panics, Retries prometheus.Counter
	Queue                       workqueue.MetricsProvider

	registry    *prometheus.Registry
	requests    *prometheus.CounterVec
	requestTime *prometheus.HistogramVec
	// rules has the names that may have series, true for those in force. It belongs to the caller of SetRules.
	rules map[string]bool
}

// New returns Metrics with a registry of their own.
func New(sources Sources) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), ruleCollector(sources.Rules))
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	buckets := prometheus.ExponentialBuckets(0.001, 4, 10)
	// The alert TendLate counts the deletes that are more than 30 seconds late.
	latenessBuckets := slices.Sorted(slices.Values(slices.Concat(buckets, []float64{30})))
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return factory.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	gauge := func(name, help string, value func() float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	queueGauge := func(name, help string) prometheus.Gauge {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"name"}).WithLabelValues("tend")
	}
	gauge("tend_leader", "1 while this process is the one that writes.", func() float64 { return oneIf(sources.Leading()) })
	gauge("tend_rules_valid", "0 while the latest rules are refused and older ones are in force.", func() float64 { return oneIf(sources.RulesValid()) })
	gauge("tend_clock_skew_seconds", "How far this clock is known to be ahead of the API server's.", func() float64 { return sources.Skew().Seconds() })
	gauge("tend_warnings", "Troubles of the whole instance, which the log names.", func() float64 { return float64(sources.Warnings()) })
	retries := counter("workqueue_retries_total", "Reconciles repeated after a conflict or panic.", "name").WithLabelValues("tend")
	m := &Metrics{
		registry:    registry,
		rules:       map[string]bool{},
		Retries:     retries,
		Actions:     counter("tend_actions_total", "Changes, by result.", "rule", "action", "result"),
		Errors:      counter("tend_rule_errors_total", "Errors reported; one that persists counts once.", "rule"),
		Reloads:     counter("tend_reloads_total", "Changes to the rules, by result.", "result"),
		requests:    counter("rest_client_requests_total", "Requests to the API server.", "method", "code"),
		Lateness:    histogram("tend_action_lateness_seconds", "Time from a deadline to the end of its delete.", latenessBuckets, "rule"),
		requestTime: histogram("rest_client_request_duration_seconds", "Time until the API server answers.", buckets, "verb"),
		Reconciles:  counter("tend_visits_total", "Evaluations of an object.").WithLabelValues(),
		Panics:      counter("tend_visit_panics_total", "Reconciles that ended in a panic.").WithLabelValues(),
		Queue: &queueMetrics{
			depth:      queueGauge("workqueue_depth", "Objects waiting for a worker."),
			unfinished: queueGauge("workqueue_unfinished_work_seconds", "Time spent on reconciles still under way."),
			longest:    queueGauge("workqueue_longest_running_processor_seconds", "Age of the oldest reconcile under way."),
			adds:       counter("workqueue_adds_total", "Objects queued.", "name").WithLabelValues("tend"),
			retries:    retries,
			waiting:    histogram("workqueue_queue_duration_seconds", "Time that objects wait for a worker.", buckets, "name").WithLabelValues("tend"),
			working:    histogram("workqueue_work_duration_seconds", "Time that reconciles take.", buckets, "name").WithLabelValues("tend"),
		},
	}
	m.Reloads.WithLabelValues("success")
	m.Reloads.WithLabelValues("error")
	return m
}

// Wrap returns a transport that counts and times requests.
func (m *Metrics) Wrap(next http.RoundTripper) http.RoundTripper {
	return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
		sent, code := time.Now(), "error"
		response, err := next.RoundTrip(request)
		if err == nil {
			code = strconv.Itoa(response.StatusCode)
		}
		m.requests.WithLabelValues(request.Method, code).Inc()
		m.requestTime.WithLabelValues(request.Method).Observe(time.Since(sent).Seconds())
		return response, err
	})
}

// SetRules notes the rules that may have series from now on.
func (m *Metrics) SetRules(statuses []state.RuleStatus) {
	for name := range m.rules {
		m.rules[name] = false
	}
	for _, status := range statuses {
		m.rules[status.Name] = true
		m.Errors.WithLabelValues(status.Name) // From zero, so that a rate shows the first error.
	}
}

// DropOldRules drops the series of earlier rules, which a reconcile still under way would bring back.
func (m *Metrics) DropOldRules() {
	for name, current := range m.rules {
		if current {
			continue
		}
		delete(m.rules, name)
		for _, series := range []*prometheus.MetricVec{m.Actions.MetricVec, m.Errors.MetricVec, m.Lateness.MetricVec} {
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

// NewDepthMetric is called for each leader session's queue, which starts empty.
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
type ruleCollector func() []state.RuleStatus

var (
	ruleLabel   = []string{"rule"}
	ruleState   = prometheus.NewDesc("tend_rule_state", "1 for the state that the rule is in.", []string{"rule", "state"}, nil)
	ruleMatches = prometheus.NewDesc("tend_rule_matches", "Objects that pass match, when and keep.", ruleLabel, nil)
	ruleFailing = prometheus.NewDesc("tend_rule_failing_objects", "Objects on which the rule has an error now.", ruleLabel, nil)
	ruleStuck   = prometheus.NewDesc("tend_rule_stuck_cleanups", "Deletions that are blocked until a person steps in.", ruleLabel, nil)
	rulePaused  = prometheus.NewDesc("tend_paused", "1 while the rule is paused.", ruleLabel, nil)
	ruleExpiry  = prometheus.NewDesc("tend_rule_next_expiry_timestamp_seconds", "When the rule next deletes, if it knows.", ruleLabel, nil)
)

func (ruleCollector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{ruleState, ruleMatches, ruleFailing, ruleStuck, rulePaused, ruleExpiry} {
		descriptions <- description
	}
}

func (r ruleCollector) Collect(samples chan<- prometheus.Metric) {
	for _, rule := range r() {
		sample := func(description *prometheus.Desc, value float64, labels ...string) {
			samples <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, append([]string{rule.Name}, labels...)...)
		}
		for _, phase := range []state.Phase{state.Active, state.Waiting, state.Forbidden, state.Halted, state.Paused, state.Lingering, state.Removed} {
			sample(ruleState, oneIf(rule.State == phase), string(phase))
		}
		sample(rulePaused, oneIf(rule.Paused))
		sample(ruleMatches, float64(rule.Matches))
		sample(ruleFailing, float64(rule.Failing))
		sample(ruleStuck, float64(rule.Stuck))
		if !rule.NextExpiry.IsZero() {
			sample(ruleExpiry, float64(rule.NextExpiry.UnixMilli())/1000)
		}
	}
}
