package main

import "testing"

// The mutants run outside CI, so this is what keeps them from rotting.
func TestEveryMutantStillApplies(t *testing.T) {
	for _, m := range mutants {
		if _, err := m.source(); err != nil {
			t.Error(err)
		}
	}
}
