// Package cluster has the clients of an API server. One of them reads for the rules: discovery,
// lists, and a dynamic client for informers. Its objects keep only the fields that rules read.
package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
)

// Client reads one cluster. It is safe for concurrent use. Its fields may be set before the first.
type Client struct {
	rest *rest.RESTClient
	// Log is told when a server needs a workaround.
	Log *slog.Logger
	// PageSize is how many objects a list asks for at a time.
	PageSize int
	// WatchFor is the least time that a watch is asked to last; the most is twice that.
	WatchFor time.Duration
	// Timeout is how long the server may take over an answer.
	Timeout time.Duration
	// Budget, if set, bounds what its informers hold.
	Budget *Budget
}

func newClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.Timeout = 0 // It would cut watches short; each request has its own deadline.
	client, err := rest.UnversionedRESTClientFor(config)
	// The server gives up on a list after a minute, and its error says more than ours.
	return &Client{rest: client, Log: slog.Default(), PageSize: 500, WatchFor: 2 * time.Minute, Timeout: 70 * time.Second}, err
}

// mayDropNamespaceEvents reports whether a watch of one Namespace may stay silent through changes,
// as on many releases of Kubernetes 1.27 to 1.30. Only renewing the watch shows them then.
func (c *Client) mayDropNamespaceEvents(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout/4)
	defer cancel()
	info, err := discovery.NewDiscoveryClient(c.rest).ServerVersionWithContext(ctx)
	if err != nil {
		return true
	}
	release, err := version.ParseGeneric(info.GitVersion)
	return err != nil || release.LessThan(version.MajorMinor(1, 31))
}

// quiet keeps client-go from logging: every error here is returned.
func quiet(ctx context.Context) context.Context { return klog.NewContext(ctx, klog.Logger{}) }

var errSilent = errors.New("the API server has stopped answering")

// response is the body of a request, which fails with errSilent rather than hang.
type response struct {
	*decoder
	body     io.ReadCloser
	cancel   context.CancelCauseFunc
	cause    func() error
	watchdog *time.Timer
	// broken is the error that ended the body, as opposed to one in its content.
	broken error
}

// open sends a request. The caller closes the response.
func (c *Client) open(ctx context.Context, request *rest.Request) (*response, error) {
	ctx, cancel := context.WithCancelCause(quiet(ctx))
	r := &response{cancel: cancel, cause: func() error { return context.Cause(ctx) }}
	r.watchdog = time.AfterFunc(c.Timeout, func() { cancel(errSilent) })
	body, err := request.Stream(ctx)
	if err != nil {
		r.watchdog.Stop()
		if r.silent() {
			err = fmt.Errorf("%w (waited %v)", errSilent, c.Timeout)
		}
		cancel(nil)
		return nil, err
	}
	r.body = body
	r.decoder = newDecoder(bufio.NewReaderSize(r, 16<<10))
	return r, nil
}

func (r *response) Read(buffer []byte) (int, error) {
	n, err := r.body.Read(buffer)
	if err != nil && r.silent() {
		err = errSilent
	}
	r.broken = err
	return n, err
}

// endBy moves the deadline, which is at first Timeout after the request.
func (r *response) endBy(deadline time.Time) { r.watchdog.Reset(time.Until(deadline)) }

func (r *response) silent() bool { return errors.Is(r.cause(), errSilent) }

// finish reads the end of a complete answer, so that its connection can be used again.
func (r *response) finish() { _, _ = io.CopyN(io.Discard, r, 512) }

func (r *response) close() {
	r.watchdog.Stop()
	_ = r.body.Close()
	r.cancel(nil)
}
