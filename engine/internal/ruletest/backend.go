// Package ruletest reads and runs *_test.yaml files, against any cluster that implements Backend.
package ruletest

import (
	"context"
	"time"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/manifest"
	"github.com/kubetend/tend/rules"
)

// Where the instance under test lives.
const (
	Instance       = "tend"
	StateNamespace = "tend-system"
)

// Backend prepares an empty cluster for one test.
type Backend func(context.Context, Setup) (Cluster, error)

// Setup is what a Backend is given.
type Setup struct {
	// Rules are loaded from RulePaths and Settings.
	Rules     *rules.Set
	RulePaths []string
	Settings  []rules.Source
	Catalog   *manifest.Catalog
	Start     time.Time
	// DryRun makes every rule dry; otherwise every rule is live.
	DryRun bool
	// World decides how writes and calls fare, and is told what the rules do.
	World *World
}

// Cluster is an API server and a controller. The controller runs only inside
// Settle, so it never sees half of a step.
type Cluster interface {
	// Get returns nil for an object that does not exist.
	Get(ctx context.Context, key kube.Key) (kube.Object, error)
	// Create and Patch write the status too. at is when the server is to think that it was asked.
	Create(ctx context.Context, key kube.Key, obj kube.Object, at time.Time) error
	Patch(ctx context.Context, key kube.Key, patch kube.Object) error
	Delete(ctx context.Context, key kube.Key, grace *int64, at time.Time) error
	Purge(ctx context.Context, key kube.Key) error
	// FinishJobs ends the Jobs of job actions, and says how many there were.
	FinishJobs(ctx context.Context, succeeded bool) (int, error)
	// Settle moves the clock to now and runs the rules until they rest. It
	// returns when something next falls due, or zero for never.
	Settle(ctx context.Context, now time.Time) (time.Time, error)
	Close() error
}
