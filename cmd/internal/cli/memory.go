package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// leastHeap is the size below which the heap is not collected. Each collection holds up the requests in flight.
const leastHeap = 28 << 20

// letHeapGrow sets by how many percent the heap grows between collections, unless GOGC does.
func letHeapGrow(percent int) {
	if os.Getenv("GOGC") == "" {
		paceCollector(percent, 0)
	}
}

// paceCollector runs again after each collection, since Go has no setting for a least size.
func paceCollector(least, current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := max(least, int(100*leastHeap/max(live[0].Value.Uint64(), leastHeap/4))-100)
	if percent != current {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(&live, func(percent int) { paceCollector(least, percent) }, percent)
}
