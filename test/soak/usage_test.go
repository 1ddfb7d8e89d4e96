package soak

import (
	"slices"
	"testing"
	"time"

	"github.com/kubetend/tend/internal/testenv"
)

// usage follows the memory and goroutines of one process, at the times when it leads.
type usage struct{ goroutines, heapMiB []float64 }

func (u *usage) sample(t *testing.T, replica *testenv.Controller) {
	if *duration >= 5*time.Minute && replica.Metric(t, "tend_leader") == 1 {
		u.goroutines = append(u.goroutines, replica.Metric(t, "go_goroutines"))
		// The collector's goal follows the live heap, without the sawtooth of the heap in use.
		u.heapMiB = append(u.heapMiB, replica.Metric(t, "go_memstats_next_gc_bytes")/(1<<20))
	}
}

// check compares the last quarter of a long campaign with the second; the first is warm-up.
func (u *usage) check(t *testing.T) {
	if *duration < 5*time.Minute {
		return
	}
	if len(u.goroutines) < 12 {
		t.Fatalf("the steady replica led at only %d samples, too few to show a leak", len(u.goroutines))
	}
	for name, samples := range map[string][]float64{"goroutines": u.goroutines, "heap goal in MiB": u.heapMiB} {
		var medians [4]float64
		for i := range medians {
			quarter := slices.Sorted(slices.Values(samples[i*len(samples)/4 : (i+1)*len(samples)/4]))
			medians[i] = quarter[len(quarter)/2]
		}
		t.Logf("%s, median of each quarter: %.1f", name, medians)
		if medians[3] > 1.25*medians[1] {
			t.Errorf("%s grew by more than a quarter", name)
		}
	}
}
