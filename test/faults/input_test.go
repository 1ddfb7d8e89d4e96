package faults

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/kubetend/tend/rules"
)

// It counts every byte allocated, which bounds the heap and, unlike resident memory, is the
// same under the race detector. It is not parallel, as the count is of the whole process.
func TestOversizedRulesAreRefusedWithin200MiB(t *testing.T) {
	doubling := "a0: &a0 [x, x]\n"
	for i := range 60 {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, text := range map[string]string{
		"bytes":      strings.Repeat("#", 5<<20),
		"rules":      "rules:\n" + strings.Repeat("- {name: a, resource: pods, actions: [delete: {}]}\n", 5000),
		"nesting":    strings.Repeat("[", 400_000),
		"values":     "[" + strings.Repeat("0,", 2_000_000) + "]",
		"aliases":    doubling,
		"expression": "rules: [{name: a, resource: pods, actions: [delete: {}], when: " + strings.Repeat("1+", 500_000) + "1}]",
		// The costliest: the parser must build as many values as are allowed before it meets the fault.
		"nesting after values": "a: [" + strings.Repeat("0,", 499_000) + "0]\nb: " + strings.Repeat("[", 101) + strings.Repeat("]", 101),
	} {
		sources := []rules.Source{{Name: name, Data: []byte(text)}}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := rules.Load(sources)
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), "the limit of") {
			t.Errorf("%s: %.200v, want a limit to be named", name, err)
		}
		if mib := (after.TotalAlloc - before.TotalAlloc) >> 20; mib > 200 {
			t.Errorf("%s: %d MiB allocated", name, mib)
		}
	}
}
