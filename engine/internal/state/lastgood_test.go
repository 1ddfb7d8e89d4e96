package state

import "testing"

func TestLastGoodRulesOpenWhole(t *testing.T) {
	opensWhole[LastGood](t, "testdata/v1/last-good.json")
	opensWhole[LastGood](t, "testdata/v1/last-good-lingering.json")
}
