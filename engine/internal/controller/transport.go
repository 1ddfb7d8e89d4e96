package controller

import (
	"net/http"
	"strconv"
	"time"
)

// observedTransport counts requests, and reads the server's clock off its replies.
type observedTransport struct {
	next http.RoundTripper
	c    *Controller
}

func (t observedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := t.next.RoundTrip(request)
	received, code := time.Now(), "error"
	if err == nil {
		code = strconv.Itoa(response.StatusCode)
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			t.c.skew.observe(date, sent, received)
		}
	}
	t.c.metrics.requests.WithLabelValues(request.Method, code).Inc()
	t.c.metrics.requestTime.WithLabelValues(request.Method).Observe(received.Sub(sent).Seconds())
	return response, err
}

// fencedTransport checks the Lease at the last moment, retries included.
type fencedTransport struct {
	next    http.RoundTripper
	mandate *mandate
}

func (t fencedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.mandate.check(); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	return t.next.RoundTrip(request)
}
