package index

import (
	"maps"
	"slices"
	"sync"

	"github.com/kubetend/tend/engine/internal/kube"
)

// Subscriptions remembers which subject asked which queries. The zero value is
// ready, and safe for concurrent use.
type Subscriptions struct {
	mu        sync.Mutex
	bySubject map[kube.Key][]*Query
	// collecting has the queries with Changes again.
	collecting map[kube.Key][]*Query
	recent     map[Query]*Query
	byBucket   map[*kube.Type]map[axis]buckets[kube.Key]
	// A subject asks every type for mentions, so that is noted once, and not for each type.
	mentioned map[kube.Key][]Reference
	byWord    sets[word, kube.Key]
	searched  map[*kube.Type]bool
}

// Add notes a query. Call it before reading, so that no change falls in between.
func (s *Subscriptions) Add(subject kube.Key, query Query) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(subject, query)
}

// Set replaces a subject's queries. With none, the subject is forgotten.
func (s *Subscriptions) Set(subject kube.Key, queries []Query) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, query := range s.bySubject[subject] {
		along, subscribed := query.narrowest()
		axes := s.byBucket[query.Type]
		for _, from := range subscribed {
			axes[along].remove(from, subject)
		}
		if len(axes[along]) == 0 {
			delete(axes, along)
		}
	}
	delete(s.bySubject, subject)
	delete(s.collecting, subject)
	s.forgetMentions(subject)
	for _, query := range queries {
		s.add(subject, query)
	}
}

func (s *Subscriptions) forgetMentions(subject kube.Key) {
	for _, reference := range s.mentioned[subject] {
		for _, w := range reference.words() {
			s.byWord.remove(w, subject)
		}
	}
	delete(s.mentioned, subject)
}

func (s *Subscriptions) addMentions(subject kube.Key, query Query) {
	if s.mentioned == nil {
		s.mentioned, s.byWord, s.searched = map[kube.Key][]Reference{}, sets[word, kube.Key]{}, map[*kube.Type]bool{}
	}
	s.searched[query.Type] = true
	if slices.Contains(s.mentioned[subject], query.Uses) {
		return
	}
	s.mentioned[subject] = append(s.mentioned[subject], query.Uses)
	for _, w := range query.Uses.words() {
		s.byWord.put(w, subject)
	}
}

func (s *Subscriptions) add(subject kube.Key, query Query) {
	if query.Mentions {
		s.addMentions(subject, query)
		return
	}
	if s.bySubject == nil {
		s.bySubject, s.collecting = map[kube.Key][]*Query{}, map[kube.Key][]*Query{}
		s.recent = map[Query]*Query{}
		s.byBucket = map[*kube.Type]map[axis]buckets[kube.Key]{}
	}
	kept := s.shared(query)
	s.bySubject[subject] = append(s.bySubject[subject], kept)
	if query.Changes != nil {
		s.collecting[subject] = append(s.collecting[subject], kept)
	}
	if s.byBucket[query.Type] == nil {
		s.byBucket[query.Type] = map[axis]buckets[kube.Key]{}
	}
	axes := s.byBucket[query.Type]
	along, subscribed := query.narrowest()
	if axes[along] == nil {
		axes[along] = buckets[kube.Key]{}
	}
	for _, in := range subscribed {
		axes[along].put(in, subject)
	}
}

// maxRecent bounds the queries that are remembered for sharing.
const maxRecent = 256

// shared returns one copy for all the subjects that ask the same, as those of a namespace do about its roles.
func (s *Subscriptions) shared(query Query) *Query {
	if query.Labels != nil || query.Changes != nil {
		return new(query) // A selector cannot be a key, and Changes belong to one subject.
	}
	kept := s.recent[query]
	if kept == nil {
		if len(s.recent) == maxRecent {
			clear(s.recent)
		}
		kept = new(query)
		s.recent[query] = kept
	}
	return kept
}

// Concerned returns the subjects with a query that selects an object of type t
// before or after a change. Either may be nil.
func (s *Subscriptions) Concerned(t *kube.Type, before, after kube.Object) []kube.Key {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.byBucket[t]) == 0 && !s.searched[t] {
		return nil
	}
	concerned := map[kube.Key]struct{}{}
	for _, obj := range []kube.Object{before, after} {
		name := obj.Name()
		selects := func(query *Query) bool {
			return query.Type == t && (query.Name == "" || query.Name == name) && query.Matches(obj)
		}
		if s.searched[t] {
			words := wordsOf(obj)
			for i := range words.len() {
				for subject := range s.byWord.keys(words.at(i)) {
					concerned[subject] = struct{}{}
				}
			}
		}
		for along, subjects := range s.byBucket[t] {
			for _, in := range along.bucketsOf(obj) {
				for subject := range subjects.keys(in) {
					if _, known := concerned[subject]; !known && slices.ContainsFunc(s.bySubject[subject], selects) {
						concerned[subject] = struct{}{}
					}
				}
			}
		}
	}
	for subject := range concerned {
		for _, query := range s.collecting[subject] {
			for _, obj := range []kube.Object{before, after} {
				if query.Type == t && query.Matches(obj) {
					query.Changes.Add(kube.KeyOf(t, obj))
				}
			}
		}
	}
	return slices.Collect(maps.Keys(concerned))
}
