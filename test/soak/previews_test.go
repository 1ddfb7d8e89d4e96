package soak

import (
	"time"

	"github.com/kubetend/tend/test/soak/checker"
)

// previewLife leaves room for two polls and some faults.
const previewLife = 3 * checker.PollEvery

// previews keep polls and notices under way. Those that expire late have an answer on which they would go, but it is old by then.
var previews = []struct {
	ends, script string
	expiresIn    time.Duration
}{
	{checker.Notice, "", 0},
	{checker.Notice, "", 8 * time.Second},
	{checker.Poll, "busy-open-closed", 0},
	{checker.Poll, "closed-open", 2 * checker.PollEvery},
	{checker.Poll, "closed-busy", 2 * checker.PollEvery},
}

func previewKey(i int) checker.Key { return inEstate(checker.Previews, "p"+string(rune('a'+i))) }

// stirPreviews makes each preview again once it has gone, or has had its time.
func (c *campaign) stirPreviews() {
	for i, p := range previews {
		switch current := c.history.get(previewKey(i)); {
		case current == nil:
			_ = c.create(c.ctx, previewKey(i), fields{"labels": fields{checker.Ends: p.ends}}, fields{"script": p.script, "expires": in(p.expiresIn)})
		case time.Since(current.GetCreationTimestamp().Time) > previewLife:
			_ = c.remove(c.ctx, previewKey(i))
		}
	}
}

func (c *campaign) discardPreviews() {
	for i := range previews {
		c.discard(previewKey(i))
	}
}
