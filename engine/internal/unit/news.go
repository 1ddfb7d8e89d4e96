package unit

import (
	"context"
	"fmt"
	"time"

	"github.com/kubetend/tend/engine/internal/announce"
	"github.com/kubetend/tend/engine/internal/cache"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/execute"
	"github.com/kubetend/tend/engine/internal/history"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/plan"
	"github.com/kubetend/tend/engine/internal/state"
)

// announcer words the news for the owners of objects.
type announcer struct {
	*announce.Queue
	instance, stateNamespace string
}

func newAnnouncer(instance, stateNamespace string) announcer {
	home := kube.Key{Type: cache.ConfigMaps, Namespace: stateNamespace, Name: state.ConfigMapName(instance)}
	return announcer{announce.NewQueue(home), instance, stateNamespace}
}

// removal tells the owner which rule has removed an object, and how to get it back.
func (a announcer) removal(key kube.Key, receipt *history.Receipt) {
	where := " --state-namespace " + a.stateNamespace
	if a.instance != "tend" {
		where += " --instance " + a.instance
	}
	if key.Namespace != "" {
		where = " -n " + key.Namespace + where
	}
	const maxReason = 500
	message := fmt.Sprintf("Deleted by rule %s: %s", receipt.Rule, kube.Truncate(receipt.Reason, maxReason))
	if receipt.Archived {
		message += fmt.Sprintf(". To get it back: tend restore %s/%s --uid %s%s", key.Type, key.Name, receipt.UID, where)
	}
	a.Add(announce.News{
		About: key, UID: receipt.UID, Rule: receipt.Rule, Event: change.Event{Type: "Normal", Reason: execute.DeletedReason, Message: message},
		Many: fmt.Sprintf("were deleted by rule %s. `tend history --rule %[1]s` lists them, and which can be restored", receipt.Rule),
	}, time.Now())
}

// failure tells the owner that something in an object makes a rule fail.
func (a announcer) failure(key kube.Key, uid string, problem plan.Problem) {
	a.Add(announce.News{
		About: key, UID: uid, Rule: problem.Rule,
		Event: change.Event{Type: "Warning", Reason: "RuleFailed", Message: "rule " + problem.Rule + ": " + problem.Message},
		Many:  "make rule " + problem.Rule + " fail, such as with: " + problem.Message,
	}, time.Now())
}

func (s *session) sendNews() {
	s.news.Run(s.ctx, func(news announce.News) { s.raise(s.ctx, news.About, news.UID, news.Event) })
}

// flushNews sends the last of it, unless the Lease is lost.
func (s *session) flushNews() {
	ctx, cancel := context.WithTimeout(s.fence, time.Second)
	defer cancel()
	for _, news := range s.news.Last() {
		s.raise(ctx, news.About, news.UID, news.Event)
	}
}
