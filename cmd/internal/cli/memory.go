package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// leastHeap is the size below which the heap is not collected. Each collection holds up the requests in flight.
const leastHeap = 20 << 20

// letHeapGrow sets by how many percent the heap grows between collections, unless GOGC does.
func letHeapGrow(percent int) {
	if os.Getenv("GOGC") == "" {
		paceCollector(percent, 0)
	}
}

// paceCollector runs again after each collection, since Go has no setting for a least size.
func paceCollector(usual, current int) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	percent := growth(usual, int64(heap[0].Value.Uint64()), int64(heap[1].Value.Uint64()))
	if percent != current {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(&heap, func(percent int) { paceCollector(usual, percent) }, percent)
}

// growth is in percent. Text costs a collection nothing, so a heap that is mostly text grows by less, down to half the usual.
func growth(usual int, live, scanned int64) int {
	live = max(live, leastHeap/4)
	earned := int(int64(usual) * 3 * scanned / (2 * live))
	return max(min(usual, earned), usual/2, int(100*leastHeap/live)-100)
}
