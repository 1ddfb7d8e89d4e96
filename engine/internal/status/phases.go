package status

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubetend/tend/engine/internal/bind"
	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// Phases knows where each rule of one binding stands, apart from its objects. It is safe for concurrent use.
type Phases struct {
	program *bind.Program
	health  cache.Health
}

// NewPhases takes a program with the health of its caches.
func NewPhases(program *bind.Program, health cache.Health) *Phases {
	return &Phases{program: program, health: health}
}

// List has the rules in file order, and then those that are gone but for a finalizer.
func (p *Phases) List() []state.RuleStatus {
	var statuses []state.RuleStatus
	for _, standing := range p.program.Standings() {
		statuses = append(statuses, p.phase(standing))
	}
	for _, leftover := range p.program.Leftovers() {
		if leftover.Name == "" || errors.Is(leftover.Err, kube.ErrNotInstalled) {
			continue
		}
		detail := fmt.Sprintf("taking %s off %s", leftover.Name, leftover.Type)
		if err := cmp.Or(leftover.Err, cache.Failure(p.health[leftover.Served])); err != nil {
			detail = fmt.Sprintf("cannot take %s off %s: %v", leftover.Name, leftover.Type, err)
		}
		if i := slices.IndexFunc(statuses, func(s state.RuleStatus) bool { return s.Name == leftover.Rule }); i >= 0 {
			statuses[i].Detail = strings.TrimPrefix(statuses[i].Detail+"; "+detail, "; ")
		} else {
			statuses = append(statuses, state.RuleStatus{Name: leftover.Rule, State: state.Removed, Detail: detail})
		}
	}
	return statuses
}

// phase is active while the rule works on some type, and nothing that it looks up or may read is lacking.
func (p *Phases) phase(standing bind.Standing) state.RuleStatus {
	status := state.RuleStatus{Name: standing.Name, State: state.Active, DryRun: standing.DryRun}
	var details []string
	for _, err := range standing.Missing {
		details = append(details, err.Error())
	}
	if until := standing.LingersUntil; !until.IsZero() {
		status.State = state.Lingering
		details = append(details, "it has left its set, and runs only its cleanups until "+kube.Timestamp(until)+"; another set may take it over")
	}
	if len(standing.Subjects) == 0 || standing.LacksLookup {
		status.State = state.Waiting
	}
	forbidden := false
	for _, of := range standing.Reads {
		if err := p.health[of]; errors.Is(err, cache.ErrUnsynced) {
			status.State, details = state.Waiting, append(details, of.String()+" "+err.Error())
		} else if err != nil {
			status.State, details = state.Waiting, append(details, fmt.Sprintf("cannot watch %s: %v", of, err))
			forbidden = forbidden || apierrors.IsForbidden(err)
		}
	}
	if forbidden {
		status.State = state.Forbidden
	}
	// A halt that is being counted again must not hide why the count cannot be made.
	if standing.Halted != "" {
		details = append(details, standing.Halted)
		if !standing.Counting || status.State == state.Active {
			status.State = state.Halted
		}
	}
	status.Paused = standing.Paused != ""
	if status.Paused {
		details = append(details, standing.Paused)
		if status.State == state.Active {
			status.State = state.Paused
		}
	}
	slices.Sort(details)
	status.Detail = strings.Join(slices.Compact(details), "; ")
	return status
}
