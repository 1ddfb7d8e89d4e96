package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/kubetend/tend/engine/internal/state"
)

// WatchArchive adds the archive's gauges. usage is asked at each scrape.
func (m *Metrics) WatchArchive(budget int64, usage func() (bytes int64, full bool)) {
	m.gauge("tend_archive_budget_bytes", "The most that the archive may hold.", func() float64 { return float64(budget) })
	m.gauge("tend_archive_bytes", "What the archive holds, compressed.", func() float64 {
		bytes, _ := usage()
		return float64(bytes)
	})
	m.gauge("tend_archive_full", "1 while a delete waits for room in the archive.", func() float64 {
		_, full := usage()
		return oneIf(full)
	})
}

// WatchVolumes adds the gauges of retained volumes. usage is asked at each scrape.
func (m *Metrics) WatchVolumes(usage func() state.RetainedVolumes) {
	m.gauge("tend_retained_volumes", "The volumes that are kept for a restore.", func() float64 { return float64(usage().Count) })
	m.gauge("tend_retained_volume_bytes", "The capacity of the volumes that are kept for a restore.", func() float64 { return float64(usage().Bytes) })
}

func (m *Metrics) gauge(name, help string, value func() float64) {
	promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
}
