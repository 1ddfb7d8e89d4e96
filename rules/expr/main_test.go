package expr

import (
	"flag"
	"os"
	"testing"
)

// TestMain seeds the property tests; -rapid.seed=0 makes them random, and -rapid.checks longer.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}
