package unit

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/access"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/rbac"
)

const (
	upgradeLacks = "rules that worked before this start need permissions that tend lacks; grant them, as `tend rbac` prints them"
	// askAgainAfter is how often a lack of permissions is looked into again.
	askAgainAfter = 5 * time.Second
)

// upgrade is a start at which the rules need other permissions than they did under the last leader.
type upgrade struct {
	// worked has the rules that the last leader ran. It is empty once they lack nothing.
	worked  []string
	checkAt time.Time
	lacks   error
}

// needsOf identifies the permissions that rules need.
func (s *shared) needsOf(set *rules.Set) string {
	return state.HashJSON(rbac.Permissions(set, s.options.Instance, s.options.StateNamespace, s.options.Namespaces))[:12]
}

func upgradeFrom(before state.Status, needs string) (u upgrade) {
	for _, rule := range before.Rules {
		if before.Needs != needs && slices.Contains([]state.Phase{state.Active, state.Halted, state.Paused}, rule.State) {
			u.worked = append(u.worked, rule.Name)
		}
	}
	return u
}

// CheckUpgrade says which permissions are lacking for rules that worked under the last leader, and warns of them
// until they are granted. It belongs to the goroutine that calls Run, and sees edits of the rules before that too.
func (u *Unit) CheckUpgrade(ctx context.Context) error {
	up := &u.upgrade
	if len(up.worked) == 0 || time.Now().Before(up.checkAt) {
		return up.lacks
	}
	u.reload()
	worked := *u.sets.InForce()
	worked.Rules = slices.DeleteFunc(slices.Clone(worked.Rules), func(rule *rules.Rule) bool { return !slices.Contains(up.worked, rule.Name) })
	lacking, err := access.Lacking(ctx, u.clients, u.discovery.Catalog(), u.options.Cluster, &worked)
	up.checkAt = time.Now().Add(askAgainAfter)
	if err != nil {
		return up.lacks // The rules' own requests report what ails the server.
	}
	var lines []string
	for _, lack := range lacking {
		if lack.Rule != "" {
			lines = append(lines, "rule "+lack.Rule+": "+lack.String())
		}
	}
	if len(lines) == 0 {
		*up = upgrade{}
	} else {
		up.lacks = errors.New(strings.Join(lines, "; "))
	}
	u.log.Warn(upgradeLacks, up.lacks)
	return up.lacks
}
