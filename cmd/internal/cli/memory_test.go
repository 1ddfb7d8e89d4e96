package cli

import "testing"

func TestHeapGrowth(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		name          string
		live, scanned int64
		want          int
	}{
		{"before the first collection", 0, 0, 300},
		{"small", 10 * mib, 8 * mib, 100},
		{"of objects", 100 * mib, 80 * mib, 50},
		{"half of text", 100 * mib, 48 * mib, 36},
		{"of text", 100 * mib, mib, 25},
	} {
		if got := growth(50, c.live, c.scanned); got != c.want {
			t.Errorf("a heap %s grows by %d%%, want %d%%", c.name, got, c.want)
		}
	}
}
