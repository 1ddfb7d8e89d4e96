package execute

import (
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// maxRetryAfter keeps one odd answer from stopping a rule for days.
const maxRetryAfter = time.Hour

// retryAfter is how long a response asks its caller to stay away, or zero.
func retryAfter(response *http.Response) time.Duration {
	if response.StatusCode != http.StatusTooManyRequests && response.StatusCode != http.StatusServiceUnavailable {
		return 0
	}
	text := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	// A date is by the server's clock.
	now, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}

// quietHosts remembers until when each rule is to leave a host alone. The zero value is ready.
type quietHosts struct {
	mu    sync.Mutex
	until map[ruleAndHost]time.Time
}

type ruleAndHost struct{ rule, host string }

func (q *quietHosts) extend(key ruleAndHost, by time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.until == nil {
		q.until = map[ruleAndHost]time.Time{}
	}
	now := time.Now()
	maps.DeleteFunc(q.until, func(_ ruleAndHost, until time.Time) bool { return until.Before(now) })
	if until := now.Add(by); until.After(q.until[key]) {
		q.until[key] = until
	}
}

// left is not positive for a host that may be called.
func (q *quietHosts) left(key ruleAndHost) time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	return time.Until(q.until[key])
}
