package unit

import (
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/history"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/volume"
	"github.com/kubetend/tend/rules"
)

// actionFree is the action, in the log and the history, by which a retained volume gets back the policy that destroys it.
const actionFree = "free"

// volumeSteps are the log's messages for the other ways in which a note comes off.
var volumeSteps = map[volume.Step]string{
	volume.Returned: "a volume has its reclaim policy again",
	volume.Disowned: "a volume is no longer tend's to free",
}

// newKeeper returns one that must not be run under -n, where volumes are out of reach.
func (s *session) newKeeper() *volume.Keeper {
	o := s.options
	return &volume.Keeper{
		Client: volume.Client{Dynamic: s.fenced.Dynamic, Instance: o.Instance, StateNamespace: o.StateNamespace},
		Now:    s.now, ClockDoubt: s.Skew.Doubt, DryRun: o.DryRun, Hold: s.holdsVolume, Settled: s.settledVolume, Warn: s.log.Warn,
	}
}

// holdsVolume asks the guards that concern the freeing of a volume.
func (s *session) holdsVolume(v volume.Volume) string {
	b := s.inForce.binding.Load()
	if b == nil || b.session != s {
		return "the rules are not in force yet"
	}
	if pause := b.program.Guards.Paused(&change.Change{Rule: v.Note.Rule, Kind: change.KindDelete}); pause != "" {
		return pause
	}
	return guard.Marked(v.Object, s.now())
}

func (s *session) settledVolume(v volume.Volume, outcome volume.Outcome) {
	key := kube.KeyOf(kube.Volumes, v.Object)
	if outcome.Step != volume.Freed {
		s.options.Logger.Info(volumeSteps[outcome.Step], "rule", v.Note.Rule, "object", key.String(), "reason", outcome.Reason)
		return
	}
	reason := "the volume of " + v.Claim().String() + ": " + outcome.Reason
	s.options.Logger.Info("change", "rule", v.Note.Rule, "action", actionFree, "object", key.String(), "reason", reason, "uid", v.UID())
	s.receipts.Add(history.Receipt{
		At: s.now().UTC(), Rule: v.Note.Rule, Action: actionFree, APIVersion: key.Type.APIVersion(), Kind: key.Type.Kind, Name: key.Name, UID: v.UID(), Reason: reason,
	})
}

// volumeNotes say which rules would keep volumes, were those not out of reach.
func (s *session) volumeNotes(set *rules.Set) (notes []string) {
	for _, warning := range set.VolumesOutOfReach(s.options.Namespaces) {
		notes = append(notes, "rule "+warning.Rule+": "+warning.Message)
	}
	return notes
}
