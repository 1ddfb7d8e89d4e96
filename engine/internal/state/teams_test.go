package state

import "testing"

func TestTeamsOpenWhole(t *testing.T) { opensWhole[Teams](t, "testdata/v1/teams.json") }
