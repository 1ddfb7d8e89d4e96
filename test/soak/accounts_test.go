package soak

import (
	"math/rand/v2"
	"time"

	"github.com/kubetend/tend/test/soak/checker"
)

// withAccounts makes a fault of an edit, which meets two registered accounts. It may close the one that it is given. Both are closed afterwards.
func withAccounts(edit func(*campaign, *rand.Rand, checker.Key)) func(*campaign, *rand.Rand) bool {
	return func(c *campaign, random *rand.Rand) (fired bool) {
		accounts := []checker.Key{inEstate(checker.Accounts, "n"+c.next()), inEstate(checker.Accounts, "n"+c.next())}
		fired = true
		for _, key := range accounts {
			fired = fired && c.lay(key, nil, fields{"note": "new"})
		}
		began := time.Now()
		for _, key := range accounts {
			fired = fired && c.demand(key, "it is not registered", began, checker.Observed)
		}
		if fired {
			edit(c, random, accounts[0])
		}
		for _, key := range accounts {
			fired = c.closeAccount(key, began) && fired
		}
		return fired
	}
}

// closeAccount first waits until the rule has run on the account to its end, so that it has its finalizer and its answer.
func (c *campaign) closeAccount(key checker.Key, began time.Time) bool {
	c.insist(func() error { return c.set(c.ctx, key, fields{"spec": fields{"note": "closing"}}) })
	ready := c.demand(key, "its condition is out of date", began, func(o *checker.Object) bool {
		return o == nil || checker.Deleting(o) || checker.Held(o) && checker.Observed(o) && section(o.Object, "spec")["note"] == "closing"
	})
	c.discard(key)
	if c.demand(key, "its deletion has not finished", began, gone) {
		return ready
	}
	// With its state, tend may have lost the saved value. Then an administrator has to step in.
	c.insist(func() error { return c.set(c.ctx, key, fields{"metadata": fields{"finalizers": []any{}}}) })
	return false
}

// mistypeAccounts leaves no rule on the accounts. One that is deleted meanwhile would get no cleanup, so none is.
func (c *campaign) mistypeAccounts(*rand.Rand, checker.Key) {
	c.editAndRevert(&c.accounts, c.accounts.with("resource: accounts.", "resource: acounts."))
}

func (c *campaign) mistypeKey(_ *rand.Rand, account checker.Key) {
	c.publishAs(&c.accounts, "rules.ymal", c.accounts.text)
	time.Sleep(mistakeLasts)
	c.discard(account)
	time.Sleep(mistakeLasts)
	c.edit(&c.accounts, c.accounts.text)
}

func (c *campaign) renameAccounts(random *rand.Rand, account checker.Key) {
	c.edit(&c.accounts, c.accounts.renamed())
	time.Sleep(mistakeLasts)
	if random.IntN(2) == 0 {
		c.discard(account)
	}
	c.edit(&c.accounts, c.accounts.text)
}

// moveAccounts mostly deletes the old ConfigMap first, which is the order that can cost a cleanup.
func (c *campaign) moveAccounts(_ *rand.Rand, account checker.Key) {
	c.move(&c.accounts, c.accounts.moves%3 != 2, func() { c.discard(account) })
}
