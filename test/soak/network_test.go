package soak

import (
	"bytes"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

// network is a proxy for each replica, and counts of what the API server told them.
type network struct {
	proxies [2]*testenv.Proxy

	forbidden, archiveForbidden, denied, expired atomic.Int64
}

func (c *campaign) connect() {
	for i := range c.proxies {
		c.proxies[i] = testenv.NewProxy(c.t, c.tend)
	}
	c.inject(testenv.On("", ""), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/secrets") {
			next.ServeHTTP(&refusalCounter{w, &c.archiveForbidden}, r)
			return
		}
		next.ServeHTTP(&replyCounter{w, &c.network}, r)
	})
	c.inject(testenv.On("create", "jobs"), c.hooks.noteJob)
}

// refusalCounter goes by the status code, as the answers about Secrets are not JSON.
type refusalCounter struct {
	http.ResponseWriter
	count *atomic.Int64
}

func (w *refusalCounter) WriteHeader(code int) {
	if code == http.StatusForbidden {
		w.count.Add(1)
	}
	w.ResponseWriter.WriteHeader(code)
}

type replyCounter struct {
	http.ResponseWriter
	*network
}

func (w *replyCounter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *replyCounter) Write(data []byte) (int, error) {
	for text, count := range map[string]*atomic.Int64{
		`User \"tend\" cannot`: &w.forbidden, "ValidatingAdmissionPolicy": &w.denied, `"code":410`: &w.expired,
	} {
		// Status write-backs and Events quote errors, but with their quotes escaped.
		if bytes.Contains(data, []byte(text)) && bytes.Contains(data, []byte(`"kind":"Status"`)) {
			count.Add(1)
		}
	}
	return w.ResponseWriter.Write(data)
}

// inject applies a fault on both proxies.
func (n *network) inject(match testenv.Match, fault testenv.Fault) (remove func()) {
	first, second := n.proxies[0].Inject(match, fault), n.proxies[1].Inject(match, fault)
	return func() { first(); second() }
}

// hold keeps the events of a resource, or of all, from both replicas.
func (n *network) hold(resource string) (release func()) {
	first, second := n.proxies[0].HoldWatches(resource), n.proxies[1].HoldWatches(resource)
	return func() { first(); second() }
}

// drop breaks all watches, and reports whether there were any.
func (n *network) drop() bool {
	open := 0
	for _, proxy := range n.proxies {
		open += proxy.Watches("")
		proxy.DropWatches("")
	}
	return open > 0
}

// disturb applies a fault for a while to two in three requests of these verbs.
func (n *network) disturb(random *rand.Rand, verbs string, fault testenv.Fault) bool {
	var mu sync.Mutex
	var victims atomic.Int64
	defer n.inject(func(r *testenv.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		hit := testenv.On(verbs, "")(r) && random.IntN(3) > 0
		if hit && r.Resource != "leases" {
			victims.Add(1)
		}
		return hit
	}, fault)()
	return felt(victims.Load)
}

func (c *campaign) throttle(random *rand.Rand) bool {
	defer c.stall()()
	defer time.Sleep(time.Second) // The last victim's Retry-After.
	return c.disturb(random, "", testenv.Answer(http.StatusTooManyRequests))
}

func (c *campaign) failRequests(random *rand.Rand) bool {
	return c.disturb(random, "", testenv.Answer(http.StatusInternalServerError))
}

// timeOut leaves requests hanging, and then answers as a server that has given up on them.
func (c *campaign) timeOut(random *rand.Rand) bool {
	return c.disturb(random, "", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		time.Sleep(2 * time.Second)
		testenv.Answer(http.StatusGatewayTimeout)(w, r, next)
	})
}

func (c *campaign) loseReplies(random *rand.Rand) bool {
	return c.disturb(random, "create,update,patch,delete", testenv.LoseReply())
}

func (c *campaign) delayWatches(*rand.Rand) bool {
	defer c.hold("")()
	time.Sleep(4 * time.Second)
	return c.proxies[0].Watches("") > 0
}

func (c *campaign) dropWatches(*rand.Rand) bool {
	defer c.hold("")()
	time.Sleep(time.Second)
	return c.drop()
}

// expireWatches has watches resume from before a compaction. The API server's own
// history is longer than a campaign, so the proxy sets their position back.
func (c *campaign) expireWatches(random *rand.Rand) bool {
	c.admin(func() { testenv.Must(c.t, c.cluster.CompactEtcd(c.ctx)) })
	before := c.expired.Load()
	var seen sync.Map
	defer c.inject(func(r *testenv.Request) bool {
		_, again := seen.LoadOrStore(r.Verb+r.Resource, true)
		return r.Verb == "watch" && !again
	}, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if query := r.URL.Query(); !query.Has("sendInitialEvents") {
			query.Set("resourceVersion", "2")
			r.URL.RawQuery = query.Encode()
		}
		next.ServeHTTP(w, r)
	})()
	return c.dropWatches(random) && within(10*time.Second, func() bool { return c.expired.Load() > before })
}
