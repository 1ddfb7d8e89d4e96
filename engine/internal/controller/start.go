package controller

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/source"
	"github.com/kubetend/tend/engine/internal/status"
	"github.com/kubetend/tend/engine/internal/unit"
)

const (
	startAgainAfter = 2 * time.Second
	// warmUp is how long an API server that has just come back may refuse what RBAC allows.
	warmUp = 30 * time.Second
)

// obstacle is what a start waits out. The probe shows it to anyone, so it has no details.
type obstacle string

const (
	noServer obstacle = "waiting for the API server"
	noRules  obstacle = "waiting for valid rules"
)

// open opens the instance's unit, as soon as it can. If the process ended instead, the kubelet's back-off would outlast the cure by minutes.
func (o *Options) open(ctx context.Context, clients *cluster.Clients, host unit.Host, waiting func(obstacle)) (own *unit.Unit, err error) {
	options, log := o.Options, status.NewLog(o.Logger, func() {})
	options.Rules = options.Rules.KeepingPipes()
	var last obstacle
	var awayAt time.Time
	err = wait.PollUntilContextCancel(ctx, startAgainAfter, true, func(ctx context.Context) (done bool, err error) {
		if last == noServer && isOutage(ping(ctx, clients)) {
			awayAt = time.Now()
			return false, nil
		}
		own, err = unit.Open(ctx, options, clients, host)
		switch {
		case err == nil || ctx.Err() != nil:
			return true, err
		case errors.Is(err, source.ErrNoRules):
			last = noRules
		case isOutage(err):
			last, awayAt = noServer, time.Now()
		case (apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err)) && time.Since(awayAt) < warmUp:
			last = noServer
		default:
			return false, err
		}
		log.Warn(string(last), err)
		waiting(last)
		return false, nil
	})
	return own, err
}

// ping gives up soon, since a connection that was begun during an outage can hang long after it.
func ping(ctx context.Context, clients *cluster.Clients) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return clients.JSON.Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error()
}

// isOutage tells a server that is away or overloaded from one that refuses, or is not trusted.
func isOutage(err error) bool {
	if answer, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return answer.Status().Code >= http.StatusInternalServerError || answer.Status().Code == http.StatusTooManyRequests
	}
	if failed, is := errors.AsType[*net.OpError](err); is {
		return failed.Op != "remote error" // That is TLS, refusing a certificate.
	}
	return utilnet.IsTimeout(err) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
