package lease

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

var errLost = errors.New("this process no longer holds the Lease")

// Fence is the right to write. It ends for good once the Lease goes unrenewed
// for too long, which the elector alone would notice too late after a freeze.
type Fence struct {
	context.Context
	end context.CancelFunc

	mu sync.Mutex
	// until is zero before the Lease is first held, and without an election.
	until time.Time
	lapse *time.Timer
}

// Check fails once the right to write has ended.
func (f *Fence) Check() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.until.IsZero() && time.Now().After(f.until) {
		f.end()
	}
	if f.Err() != nil {
		return errLost
	}
	return nil
}

func (f *Fence) extend(until time.Time) {
	if f.Check() != nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lapse != nil {
		f.lapse.Stop()
	}
	f.until, f.lapse = until, time.AfterFunc(time.Until(until), f.end)
}

// Enclose has each request of a config check the fence at the last moment, retries included.
func (f *Fence) Enclose(config *rest.Config) {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return fencedTransport{next, f} })
}

type fencedTransport struct {
	next  http.RoundTripper
	fence *Fence
}

func (t fencedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.fence.Check(); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	return t.next.RoundTrip(request)
}
