package teams

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/engine/internal/access"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/source"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/engine/internal/unit"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/rbac"
)

const maxMessage, maxDetail = 4000, 1000

// status is that of a RuleSet. Its version is the RuleSet's apiVersion.
type status struct {
	ObservedGeneration int64              `json:"observedGeneration"`
	Conditions         []metav1.Condition `json:"conditions"`
	RuleCount          int                `json:"ruleCount"`
	NextRemoval        string             `json:"nextRemoval,omitempty"`
	Rules              []ruleStatus       `json:"rules,omitempty"`
	// PlatformPaused is how a plan learns of that.
	PlatformPaused bool `json:"platformPaused,omitempty"`
	// LastGood is the manifest whose rules are in force. Unlike the team's state, only tend may write it.
	LastGood string `json:"lastGood,omitempty"`
}

type ruleStatus struct {
	Name        string      `json:"name"`
	State       state.Phase `json:"state"`
	Detail      string      `json:"detail,omitempty"`
	DryRun      bool        `json:"dryRun,omitempty"`
	Matches     int         `json:"matches"`
	NextRemoval string      `json:"nextRemoval,omitempty"`
	LastError   string      `json:"lastError,omitempty"`
}

// reason is that of all three conditions.
type reason string

const (
	// These are Ready.
	active, paused, isSuspended reason = "Active", "Paused", "Suspended"
	// This is Reconciling.
	progressing reason = "Progressing"
	// These are Stalled.
	invalid, refused, forbidden, overBudget reason = "Invalid", "Refused", "Forbidden", "OverBudget"
	waiting, halted, failing, stopped       reason = "Waiting", "Halted", "Failing", "Stopped"
)

func (s status) reason() reason { return reason(s.Conditions[0].Reason) }

// standing is what is known of a namespace's unit: why it does not run, or what it has reported, or neither.
type standing struct {
	failure                   error
	report                    *unit.Report
	throttled, platformPaused bool
}

// status is what a RuleSet should have in place of the stored one.
func (s standing) status(obj kube.Object, stored status) status {
	next := status{ObservedGeneration: generation(obj), Conditions: slices.Clone(stored.Conditions), LastGood: stored.LastGood, PlatformPaused: s.platformPaused}
	var verdict source.Verdict
	if s.report != nil {
		if at := slices.IndexFunc(s.report.Sets, func(v source.Verdict) bool { return v.UID == obj.UID() }); at >= 0 {
			verdict = s.report.Sets[at]
		}
	}
	var own []state.RuleStatus
	if verdict.Good != nil {
		own = slices.DeleteFunc(slices.Clone(s.report.Rules), func(rule state.RuleStatus) bool { return !has(verdict.Good, rule.Name) })
		next.LastGood, next.RuleCount = string(verdict.GoodFiles[0].Data), len(verdict.Good.Rules)
	}
	for _, rule := range own {
		next.add(rule)
	}
	why, message := s.judge(obj, verdict, own)
	if why == active {
		message = warningsOf(verdict.Good, obj.Namespace())
	}
	next.conclude(why, message)
	return next
}

// warningsOf words what the platform's log has, and a team may not read.
func warningsOf(set *rules.Set, namespace string) string {
	var texts []string
	for _, warning := range slices.Concat(set.VolumesOutOfReach([]string{namespace}), set.Warnings) {
		texts = append(texts, "warning: rule "+warning.Rule+": "+warning.Message)
	}
	return strings.Join(texts, "\n")
}

func (s *status) conclude(why reason, message string) {
	ready := why == active || why == paused || why == isSuspended
	s.set("Ready", ready, why, message)
	s.set("Reconciling", why == progressing, why, "")
	s.set("Stalled", !ready && why != progressing, why, message)
}

func (s *status) add(rule state.RuleStatus) {
	entry := ruleStatus{
		Name: rule.Name, State: rule.State, DryRun: rule.DryRun, Matches: rule.Matches,
		Detail: kube.Truncate(rule.Detail, maxDetail), LastError: kube.Truncate(rule.LastError, maxDetail),
	}
	if !rule.NextExpiry.IsZero() {
		entry.NextRemoval = rule.NextExpiry.UTC().Format(time.RFC3339)
		if !rule.DryRun {
			s.NextRemoval = min(cmp.Or(s.NextRemoval, entry.NextRemoval), entry.NextRemoval)
		}
	}
	s.Rules = append(s.Rules, entry)
}

func (s *status) set(condition string, holds bool, why reason, message string) {
	value := metav1.ConditionFalse
	if holds {
		value = metav1.ConditionTrue
	} else if condition != "Ready" {
		message = ""
	}
	meta.SetStatusCondition(&s.Conditions, metav1.Condition{
		Type: condition, Status: value, ObservedGeneration: s.ObservedGeneration, Reason: string(why), Message: kube.Truncate(message, maxMessage),
	})
}

func has(set *rules.Set, name string) bool {
	return slices.ContainsFunc(set.Rules, func(rule *rules.Rule) bool { return rule.Name == name })
}

func (s standing) judge(obj kube.Object, verdict source.Verdict, own []state.RuleStatus) (reason, string) {
	switch {
	case s.failure != nil:
		return judgeFailure(s.failure)
	case verdict.Generation != generation(obj):
		return progressing, "the rules are being loaded"
	case verdict.Refusal != nil:
		return judgeRefusal(verdict)
	case !s.report.Settled:
		return progressing, cmp.Or(strings.Join(s.report.Warnings, "; "), "the caches are filling")
	}
	if lacks := lacksOf(verdict.Good, obj.Namespace(), s.report.Lacking); len(lacks) > 0 {
		return forbidden, "the ServiceAccount " + rules.RuleSetAccount + " has " + strings.Join(lacks, "; ")
	}
	switch {
	case s.throttled:
		return overBudget, "the expressions of this namespace take more than a tenth of a core, and are being slowed down"
	case s.report.ArchiveFull:
		return overBudget, fmt.Sprintf("the archive of this namespace is full at %d MiB, so deletes that need a copy wait", archiveBytes>>20)
	}
	return judgeRules(obj, own)
}

func judgeFailure(err error) (reason, string) {
	switch {
	case errors.Is(err, errProtected):
		return refused, err.Error()
	case errors.Is(err, source.ErrOverBudget), errors.Is(err, errCrowded):
		return overBudget, err.Error()
	case apierrors.IsForbidden(err), errors.Is(err, errNoAccount):
		return forbidden, err.Error()
	}
	return failing, err.Error()
}

func judgeRefusal(verdict source.Verdict) (reason, string) {
	message := verdict.Refusal.Error()
	if verdict.Good != nil {
		message = "the last good rules stay in force: " + message
	}
	if errors.Is(verdict.Refusal, source.ErrOverBudget) {
		return overBudget, message
	}
	return invalid, message
}

func judgeRules(obj kube.Object, own []state.RuleStatus) (reason, string) {
	why, message := active, ""
	for _, rule := range own {
		switch about := "rule " + rule.Name + ": "; {
		case rule.State == state.Forbidden:
			return forbidden, about + rule.Detail
		case rule.State == state.Waiting:
			return waiting, about + rule.Detail
		case rule.State == state.Halted:
			return halted, about + rule.Detail
		case rule.Failing > 0:
			return failing, about + rule.LastError
		case rule.Paused:
			why, message = paused, about+rule.Detail
		}
	}
	if suspended(obj) {
		return isSuspended, "spec.suspend is set"
	}
	return why, message
}

// lacksOf words those of a namespace's lacking permissions that one of its sets needs.
func lacksOf(set *rules.Set, namespace string, lacking []access.Lack) (lacks []string) {
	if len(lacking) == 0 {
		return nil
	}
	needed := rbac.Permissions(set, rules.RuleSetInstance, namespace, []string{namespace})
	for _, lack := range lacking {
		if has(set, lack.Rule) || slices.ContainsFunc(needed, func(p rbac.Permission) bool {
			return !p.Optional && p.Group == lack.Group && p.Resource == lack.Resource && p.Subresource == lack.Subresource && p.Name == lack.Name && slices.Contains(lack.Verbs, p.Verb)
		}) {
			lacks = append(lacks, lack.String())
		}
	}
	return lacks
}
