package statestore

import (
	"context"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/holds"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/openapi"
)

// schemaLag is how long the schema of a new version may trail discovery before that is reported.
const schemaLag = 10 * time.Second

// CheckVersions is the function of that name on the Store's ledger, at growing intervals while it fails.
func (s *Store) CheckVersions(ctx context.Context, schemas *openapi.Cache) (changed bool) {
	now := time.Now()
	switch {
	case len(s.ledger.VersionChanges()) == 0:
		s.uncheckedSince = time.Time{}
		return false
	case s.uncheckedSince.IsZero():
		s.uncheckedSince = now
	case now.Before(s.checkAt):
		return false
	}
	waited := now.Sub(s.uncheckedSince)
	changed = CheckVersions(ctx, schemas, &s.ledger, waited < schemaLag)
	s.checkAt = time.Now().Add(min(max(waited, time.Second), time.Minute))
	return changed
}

// CheckVersions looks into each type that a rule now reads at another version, and reports whether that has changed a hold.
// With retry, it leaves a change whose schema cannot be had for the next call.
func CheckVersions(ctx context.Context, schemas *openapi.Cache, ledger *holds.Ledger, retry bool) (changed bool) {
	for _, change := range ledger.VersionChanges() {
		if lost, err := lostPaths(ctx, schemas, change); err == nil || !retry {
			changed = ledger.Checked(change, lost, err) || changed
		}
	}
	return changed
}

func lostPaths(ctx context.Context, schemas *openapi.Cache, moved holds.VersionChange) (lost []string, err error) {
	after, err := schemas.Fetch(ctx, moved.Type)
	if err != nil {
		return nil, err
	}
	former := *moved.Type
	former.Version = moved.From
	// A version that is no longer served has no schema, and counts as having had every field.
	before, _ := schemas.Fetch(ctx, kube.Intern(former))
	for _, path := range moved.Rule.Reads[moved.Type] {
		if openapi.Stores(before, path...) && !openapi.Stores(after, path...) {
			lost = append(lost, strings.Join(path, "."))
		}
	}
	return lost, nil
}
