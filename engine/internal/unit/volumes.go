package unit

import (
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/guard"
	"github.com/kubetend/tend/engine/internal/history"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/volume"
	"github.com/kubetend/tend/rules"
)

// volumeSteps are the log's messages for a note that comes off without freeing its volume.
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
		Changed: s.alarm.stir,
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
	receipt := history.Freed(v, outcome.Reason, s.now())
	s.options.Logger.Info("change", "rule", receipt.Rule, "action", receipt.Action, "object", key.String(), "reason", receipt.Reason, "uid", receipt.UID)
	s.receipts.Add(receipt)
}

// volumeNotes say which rules would keep volumes, were those not out of reach, and which volumes are overdue.
func (s *session) volumeNotes(set *rules.Set) (notes []string) {
	for _, warning := range set.VolumesOutOfReach(s.options.Namespaces) {
		notes = append(notes, "rule "+warning.Rule+": "+warning.Message)
	}
	const named = 10
	held := s.volumes.Held()
	return append(notes, held[:min(len(held), named)]...)
}
