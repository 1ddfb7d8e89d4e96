package discovery

import (
	"testing"
	"time"
)

// GitOps applies a CRD and the rules for it together, and discovery trails the CRD.
func TestAReloadKeepsTheEchoesOfANewCRD(t *testing.T) {
	d := &Discovery{due: time.NewTimer(0)}
	began := time.Now()
	for range 100 {
		d.schedule(echoes...)
	}
	if len(d.pending) != 1+len(echoes) {
		t.Errorf("a stream of changes left %d questions pending", len(d.pending))
	}
	d.schedule(0)
	if last, want := d.pending[len(d.pending)-1].Sub(began), echoes[len(echoes)-1]; last < want {
		t.Errorf("discovery is last asked after %v, want %v", last, want)
	}
}

// A replica that starts along with the API server is refused at first, and must still learn of new versions.
func TestARefusedWatchOnCRDsIsTriedAgain(t *testing.T) {
	var denied denial
	now := time.Now()
	if denied.holds(now) {
		t.Error("denied before any refusal")
	}
	for _, seconds := range []int{30, 60, 120, 240, 480, 960, 1920, 3600, 3600} {
		denied = denied.renewed(now)
		now = now.Add(time.Duration(seconds) * time.Second)
		if !denied.holds(now.Add(-time.Second)) || denied.holds(now) {
			t.Errorf("a refusal lasts %v, want %d seconds", denied.lasts, seconds)
		}
	}
}
