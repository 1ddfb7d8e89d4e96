package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/index"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/memory"
	"github.com/kubetend/tend/rules"
)

// doubts implements view.Doubts. It has, by rule, why an object that seems unused may not be.
type doubts map[string]*doubt

type doubt struct {
	unread []string
	reader string
}

func (d doubts) of(rule string) *doubt {
	if d[rule] == nil {
		d[rule] = &doubt{}
	}
	return d[rule]
}

func (d doubts) Unread(rule string, t *kube.Type) {
	d.of(rule).unread = append(d.of(rule).unread, t.String())
}

func (d doubts) Reader(rule string, workload kube.Key) { d.of(rule).reader = workload.String() }

func (d *doubt) String() string {
	if d.reader != "" {
		return "nothing names it, but " + d.reader + " may read it through the API"
	}
	const shown = 3
	unread := slices.Compact(slices.Sorted(slices.Values(d.unread)))
	text := strings.Join(unread[:min(shown, len(unread))], ", ")
	if len(unread) > shown {
		text += fmt.Sprintf(" and %d more types", len(unread)-shown)
	}
	return "nothing that could be read names it, but " + text + " could not be read"
}

// lookOutside drops what a scan of some namespaces has taken for unused, if an object elsewhere that can be read names it.
func (sc *scanner) lookOutside(ctx context.Context) error {
	searching := map[string]bool{}
	for _, rule := range sc.Rules.Rules {
		for _, lookup := range rule.Related {
			searching[rule.Recipe] = searching[rule.Recipe] || lookup.Mentions
		}
	}
	seemsUnused := func(f Finding) bool { return searching[f.Recipe] }
	if len(sc.Cluster.Namespaces) == 0 || !slices.ContainsFunc(slices.Concat(sc.result.Findings, sc.result.Unverified), seemsUnused) {
		return nil
	}
	needed := needs{}
	for _, t := range sc.origin.Wildcard() {
		// The namespaces of others are most of a cluster, and their built-in objects seldom reach out of them.
		if _, builtin := rules.FindBuiltin(t.Group, t.Resource); !builtin || !t.Namespaced {
			needed[t] = index.MentionFields(t)
			needed[t].Add("metadata", "name")
			needed[t].Add("metadata", "namespace")
		}
	}
	outside := &snapshot{Input: sc.Input, program: sc.program, cluster: memory.NewCluster(sc.Now), readsMore: true}
	outside.Cluster.Namespaces = nil
	if err := sc.origin.fill(ctx, outside, needed); err != nil {
		return err
	}
	used := func(f Finding) bool {
		for t := range needed {
			// A volume names its own claim.
			if seemsUnused(f) && (t.GroupResource() != volumes || f.key.Type.GroupResource() != claims) {
				// What cannot be read is out of sight, as it is for a rule under -n.
				if found, _ := outside.cluster.Find(ctx, index.Query{Type: t, Uses: index.ReferenceTo(f.key), Mentions: true}); len(found) > 0 {
					return true
				}
			}
		}
		return false
	}
	sc.result.Findings, sc.result.Unverified = slices.DeleteFunc(sc.result.Findings, used), slices.DeleteFunc(sc.result.Unverified, used)
	return nil
}
