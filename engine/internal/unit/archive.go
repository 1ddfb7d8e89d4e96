package unit

import (
	"github.com/kubetend/tend/engine/internal/archive"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/history"
	"github.com/kubetend/tend/engine/internal/volume"
	"github.com/kubetend/tend/rules"
)

func (r *reconcile) Copied(c *change.Change) (change.Result, bool, error) {
	return r.archive.Copied(c, r.item.Key)
}

func (r *reconcile) Copy(c *change.Change) { r.archive.Copy(c, r.item.Key) }

// openRecords prepares the archive and the history.
func (s *session) openRecords() (err error) {
	o := s.options
	s.receipts.Recorder = history.NewRecorder(s.fenced.Core.ConfigMaps(o.StateNamespace), o.Instance, o.Logger, s.log.Advise)
	s.volumes = s.newKeeper()
	var volumes *volume.Keeper
	if len(o.Namespaces) == 0 {
		volumes = s.volumes
	}
	s.archive, err = archive.New(archive.Config{
		Instance: o.Instance, Namespace: o.StateNamespace, Budget: o.ArchiveBudget, Clients: s.fenced, Volumes: volumes,
		Now: s.now, ClockDoubt: s.Skew.Doubt, Wake: s.queue.AddUrgent, Warn: s.log.Warn,
	})
	return err
}

// useArchive has old copies and volumes expire even while nothing is deleted.
func (s *session) useArchive(set *rules.Set) {
	if !s.options.DryRun {
		s.archive.Use(set)
	}
	if !s.options.DryRun && set.KeepsVolumes() {
		s.volumes.Use()
	}
}
