package soak

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

const (
	// longCampaign is the least duration at which growth is a leak rather than warm-up.
	longCampaign = 5 * time.Minute
	minSamples   = 12
	maxGrowth    = 1.25
)

var gauges = []struct {
	name, metric string
	unit         float64
}{
	{"RSS in MiB", "process_resident_memory_bytes", 1 << 20},
	// The collector's goal follows the live heap, without the sawtooth of the heap in use.
	{"heap goal in MiB", "go_memstats_next_gc_bytes", 1 << 20},
	{"goroutines", "go_goroutines", 1},
}

// usage has samples of each gauge of one process, from the times when it leads.
type usage map[string][]float64

func (u usage) sample(t *testing.T, replica *testenv.Controller) {
	if *duration < longCampaign || replica.Metric(t, "tend_leader") != 1 {
		return
	}
	for _, gauge := range gauges {
		u[gauge.name] = append(u[gauge.name], replica.Metric(t, gauge.metric)/gauge.unit)
	}
}

// check compares the last quarter of a long campaign with the second; the first is warm-up.
func (u usage) check(t *testing.T) (summary []string) {
	if *duration < longCampaign {
		return nil
	}
	for _, gauge := range gauges {
		samples := u[gauge.name]
		if len(samples) < minSamples {
			t.Fatalf("the steady replica led at only %d samples, too few to show a leak", len(samples))
		}
		var medians [4]float64
		for i := range medians {
			quarter := slices.Sorted(slices.Values(samples[i*len(samples)/4 : (i+1)*len(samples)/4]))
			medians[i] = quarter[len(quarter)/2]
		}
		early, late := medians[1], medians[3]
		if early == 0 || late > maxGrowth*early {
			t.Errorf("%s went from %.0f to %.0f", gauge.name, early, late)
		}
		summary = append(summary, fmt.Sprintf("%s: early %.0f, late %.0f (median of each quarter: %.0f)", gauge.name, early, late, medians))
	}
	return summary
}
