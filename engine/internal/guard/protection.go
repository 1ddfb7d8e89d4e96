package guard

import (
	"errors"
	"fmt"
	"time"

	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/kube"
)

// ownJob reports whether the change runs a Job in tend's own namespace, which is open to it wherever that is.
func (c *Chain) ownJob(r *Request, written kube.Key) bool {
	return r.Op.Effects().Calls && written.Namespace == c.Own.StateNamespace
}

// tidies reports whether the change concerns only what tend has put on an object. To refuse it would strand that.
func tidies(r *Request) bool {
	return r.Kind == change.KindRemoveFinalizer || r.Kind == change.KindBookkeeping
}

func (c *Chain) scope(r *Request) change.Attempt {
	written, _ := r.Written()
	if c.ownJob(r, written) || tidies(r) {
		return change.Attempt{}
	}
	return change.Failure(c.Scope.Check(written.Home()))
}

func (c *Chain) protection(r *Request) change.Attempt {
	written, _ := r.Written()
	if c.ownJob(r, written) || tidies(r) || r.InCleanup && written == r.Subject {
		return change.Attempt{}
	}
	item := kube.Item{Key: written}
	if written == r.Key {
		item.Object = r.Object
	}
	if protection := Protection(c.Own, &r.Rule.Match, item); protection != "" {
		return change.Failure(fmt.Errorf("%s is %s", written, protection))
	}
	return change.Attempt{}
}

func (c *Chain) spared(r *Request) change.Attempt {
	r.Spared = Spared(Candidate{
		Item: kube.Item{Key: r.Key, Object: r.Object}, Circumstances: r.Circumstances,
		Own: c.Own, Match: &r.Rule.Match, Archive: r.Archive, Now: r.Now,
	})
	r.Withheld, r.Approvable = r.Spared.Text, r.Spared.Approvable
	switch r.Spared.Effect {
	case Free:
		return change.Attempt{}
	case Delays:
		return hold(r.Withheld, r.Spared.Until)
	case Fails:
		return change.Failure(errors.New(r.Withheld))
	}
	return hold(r.Withheld, time.Time{})
}

func (*Chain) notice(r *Request) change.Attempt {
	switch {
	case !r.NeedsNotice:
	case r.NoticeEnd.IsZero():
		return hold("until its notice has been given", time.Time{})
	case r.Now.Before(r.NoticeEnd):
		return hold("until its notice ends at "+kube.Timestamp(r.NoticeEnd), r.NoticeEnd)
	}
	return change.Attempt{}
}

func (*Chain) clock(r *Request) change.Attempt {
	if r.ClockDoubt != nil && (r.Timed || r.NeedsNotice || !r.Spared.Until.IsZero()) {
		return change.Failure(change.General(r.ClockDoubt))
	}
	return change.Attempt{}
}

func (*Chain) finalizers(r *Request) change.Attempt { return change.Attempt{Result: r.Unfinalized} }
