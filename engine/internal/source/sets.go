package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/yamldoc"
)

// Config says where the rule sets are.
type Config struct {
	cluster.Cluster
	Origin
	Clients *cluster.Clients
	Caches  *cache.Manager
	Logger  *slog.Logger
	// Wake is called, on another goroutine, when Poll may have news.
	Wake func()
	Now  func() time.Time
}

// Sets are the rule sets of an instance. They belong to one goroutine.
type Sets struct {
	config    Config
	readers   []reader
	sets      []*set
	lingering lingering
	inForce   *rules.Set
	// known has the name of every rule that has been in force, as far as this process can tell.
	known map[string]bool
	// stored is what was last stored as the last good rules.
	stored *rules.Set
}

// set is the files of -f, or one ConfigMap.
type set struct {
	latest Text
	// good is in force, and goodFiles are its text. It is nil if the set has never been valid.
	good      *rules.Set
	goodFiles []rules.Source
	// next is valid by itself, and not yet in force.
	next *rules.Set
	// refusal says why latest is not in force. logged and raised say who has been told.
	refusal        error
	logged, raised bool
}

// ErrNoRules says that no ConfigMap that was given by name can run, which an edit of it can mend.
var ErrNoRules = errors.New("no rule set can run")

// Open reads all sets. It fails on invalid files, and with ErrNoRules.
func Open(ctx context.Context, config Config) (*Sets, error) {
	s := &Sets{config: config, known: map[string]bool{}}
	if len(config.Paths) > 0 {
		files, read := readFiles(config.Origin, config.Logger, config.Wake)
		s.readers = append(s.readers, files)
		s.receive(read)
		if s.sets[0].refusal != nil {
			return s, s.sets[0].refusal
		}
		s.admit()
	}
	for _, reader := range config.configMaps(config.StateNamespace) {
		texts, err := reader.list(ctx, config.Clients.Reader)
		if err != nil {
			return s, err
		}
		reader.watch(config.Caches, config.Wake)
		s.readers = append(s.readers, reader)
		for _, t := range texts {
			s.receive(t)
		}
	}
	if config.RuleSets != nil {
		reader := &ruleSetReader{from: config.RuleSets}
		s.readers = append(s.readers, reader)
		texts, _ := reader.Poll() // It reads from memory.
		for _, t := range texts {
			s.receive(t)
		}
	}
	if config.hasConfigMaps() {
		s.recall(ctx)
	}
	s.admit()
	if len(config.ConfigMaps) > 0 && !slices.ContainsFunc(s.sets, func(one *set) bool { return one.good != nil }) {
		return s, fmt.Errorf("%w: %w", ErrNoRules, s.Refusals())
	}
	s.combine()
	return s, nil
}

// Close stops following the sets.
func (s *Sets) Close() {
	for _, reader := range s.readers {
		reader.Close()
	}
}

// InForce is the rules of all sets, and then those that linger. It is the same pointer until they change.
func (s *Sets) InForce() *rules.Set { return s.inForce }

// Poll takes in what has changed, and counts the sets that it has accepted. It fails while some change cannot be seen.
// A rule lingers only for the sake of the recorded finalizers.
func (s *Sets) Poll(recorded []state.Finalizer) (accepted int, err error) {
	changed := false
	for _, reader := range s.readers {
		texts, failure := reader.Poll()
		for _, t := range texts {
			s.receive(t)
			changed = true
			if t.Gone {
				accepted++
			}
		}
		err = cmp.Or(err, failure)
	}
	if changed {
		accepted += s.admit()
	}
	if s.lingering.expire(s.config.Now(), recorded) || accepted > 0 {
		s.combine()
	}
	return accepted, err
}

func (s *Sets) receive(t Text) {
	at := slices.IndexFunc(s.sets, func(one *set) bool { return one.latest.Object == t.Object })
	if t.Gone {
		s.leave(s.sets[at].good, s.sets[at].goodFiles)
		s.sets = slices.Delete(s.sets, at, at+1)
		return
	}
	if at < 0 {
		// Every replica has the same order: files, named ConfigMaps as given, then selected ones by name.
		at = len(s.sets)
		for at > 0 && s.selected(s.sets[at-1].latest) && s.sets[at-1].latest.Object.Name > t.Object.Name {
			at--
		}
		s.sets = slices.Insert(s.sets, at, &set{})
	}
	if len(t.Files) > 0 {
		t.Files = slices.Concat(t.Files, s.config.Settings)
	}
	one := s.sets[at]
	one.latest, one.logged, one.raised = t, false, false
	one.next, one.refusal = t.Load()
	if one.good == nil && t.LastGood != nil {
		s.resumeRuleSet(one)
	}
}

func (s *Sets) selected(t Text) bool { return t.Object.Type != nil && !s.config.names(t.Object) }

// compatible says why the next rules of all sets cannot be in force together.
func (s *Sets) compatible() error {
	claims := rules.NewClaims()
	var together []*rules.Set
	for _, one := range s.sets {
		together = append(together, cmp.Or(one.next, one.good))
		if err := claims.Add(cmp.Or(one.next, one.good)); err != nil {
			return err
		}
	}
	return s.withinBudget(together)
}

// admit puts in force the valid sets that clash with no rule in force, and counts them. A set that
// clashes is tried again at each change, so that a rule can move between two sets in either order.
func (s *Sets) admit() (admitted int) {
	together := s.compatible() == nil
	for before := -1; before < admitted; {
		before = admitted
		for _, one := range s.sets {
			if one.next == nil {
				continue
			}
			one.refusal = nil
			if !together {
				one.refusal = s.clash(one)
			}
			if one.refusal == nil {
				s.enforce(one, one.next, one.latest.Files)
				one.next = nil
				admitted++
			}
		}
	}
	return admitted
}

func (s *Sets) clash(one *set) error {
	claims, together := rules.NewClaims(), []*rules.Set{one.next}
	for _, other := range s.sets {
		if other != one {
			together = append(together, other.good)
			_ = claims.Add(other.good) // The sets in force agree with one another.
		}
	}
	return cmp.Or(claims.Add(one.next), s.withinBudget(together))
}

func (s *Sets) enforce(one *set, good *rules.Set, files []rules.Source) {
	// The only set of an instance has no other that a rule could be moving to.
	if s.config.Selector != nil || len(s.config.ConfigMaps) > 1 {
		s.leave(one.good, one.goodFiles)
	}
	one.good, one.goodFiles = good, files
	for _, rule := range good.Rules {
		s.known[rule.Name] = true
	}
	for _, warning := range good.Warnings {
		s.config.Logger.Warn("warning", "rule", warning.Rule, "position", warning.Position.String(), "error", warning.Message)
	}
}

// leave has the rules of a set's former text, which may be nil, linger unless some set has them.
func (s *Sets) leave(former *rules.Set, files []yamldoc.Source) {
	if former != nil {
		s.lingering.add(former.Rules, files, s.config.Now().Add(lingerFor).UTC().Truncate(time.Second))
	}
}

func (s *Sets) combine() {
	all := &rules.Set{ConfigMaps: s.config.ConfigMaps}
	if s.config.RuleSets != nil {
		all.Team = &rules.Team{Namespace: s.config.StateNamespace}
	}
	var files []rules.Source
	for _, one := range s.sets {
		if one.good != nil {
			all.Rules, files = append(all.Rules, one.good.Rules...), append(files, one.goodFiles...)
		}
	}
	all.Digest = yamldoc.Digest(files)
	s.config.Logger.Info("rules loaded", "rules", len(all.Rules), "digest", all.Digest)
	all.Rules = append(all.Rules, s.lingering.beside(all)...)
	s.inForce = all
}

// Unaccounted returns a test for the rules that are not in force, and may be in a refused set. Nothing
// of theirs may be taken for a leftover. It is nil if no set is refused.
func (s *Sets) Unaccounted() func(rule string) bool {
	if s.Refusals() == nil {
		return nil
	}
	neverLoaded, mentioned := false, map[string]bool{}
	for _, one := range s.sets {
		neverLoaded = neverLoaded || one.good == nil
		// A rule that has left its set may have moved to this one, as when a ConfigMap gets a new name.
		if one.refusal != nil {
			maps.Copy(mentioned, one.latest.words())
		}
	}
	for _, rule := range s.inForce.Rules {
		delete(mentioned, rule.Name)
	}
	known := maps.Clone(s.known)
	return func(rule string) bool { return mentioned[rule] || neverLoaded && !known[rule] }
}

// Refusals says why each refused set is, or is nil.
func (s *Sets) Refusals() error {
	var errs []error
	for _, one := range s.sets {
		errs = append(errs, one.refusal)
	}
	return errors.Join(errs...)
}

// Refusal is why one set was refused. Object is zero for files.
type Refusal struct {
	Object  kube.Key
	UID     string
	Message string
	// Log and Raise are set the first time that it is returned, and the first time to a leader.
	Log, Raise bool
}

// News returns the refusals of which someone has yet to be told.
func (s *Sets) News(leading bool) (news []Refusal) {
	for _, one := range s.sets {
		if log, raise := !one.logged, leading && !one.raised; one.refusal != nil && (log || raise) {
			news = append(news, Refusal{one.latest.Object, one.latest.UID, strings.TrimSpace(one.refusal.Error()), log, raise})
			one.logged, one.raised = true, one.raised || raise
		}
	}
	return news
}
