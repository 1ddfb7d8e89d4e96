package state

import (
	"fmt"
	"testing"
	"time"
)

func TestRequestsWithEarlierApprovalsOpenWhole(t *testing.T) {
	opensWhole[Requests](t, "testdata/v1/requests-approved-twice.json")
}

func TestEachApprovalKeepsItsOwnHour(t *testing.T) {
	var r Requests
	at := func(minute int) time.Time { return time.Date(2026, 1, 1, 0, minute, 0, 0, time.UTC) }
	approve := func(minute int, digest, prefix string, count int) {
		list := HeldList{Digest: digest}
		for i := range count {
			list.Objects = append(list.Objects, HeldObject{UID: fmt.Sprint(prefix, i)})
		}
		r.DropEnded(at(minute))
		r.Approve("rule", list, at(minute+60))
	}
	expect := func(minute int, want string) {
		t.Helper()
		got := ""
		for _, prefix := range "abcde" {
			if r.Approvals["rule"].Covers(string(prefix)+"0", at(minute)) {
				got += string(prefix)
			}
		}
		if got != want {
			t.Errorf("at minute %d, %q are approved, want %q", minute, got, want)
		}
	}
	approve(0, "v1", "a", 1)
	approve(30, "v1", "b", 1)
	expect(59, "ab")
	expect(60, "b")
	expect(90, "")

	approve(70, "v1", "c", 1)
	expect(70, "bc")
	if got := len(r.Approvals["rule"].Earlier); got != 1 {
		t.Errorf("%d earlier approvals are stored, want 1", got)
	}
	approve(71, "edited", "d", 1)
	expect(71, "d")
	approve(72, "edited", "e", maxApproved)
	expect(72, "e")
}
