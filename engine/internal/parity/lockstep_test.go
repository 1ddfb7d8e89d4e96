package parity

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/kubetend/tend/engine"
	"github.com/kubetend/tend/engine/internal/change"
	"github.com/kubetend/tend/engine/internal/controller"
	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/ruletest"
	"github.com/kubetend/tend/engine/internal/unit"
	"github.com/kubetend/tend/test/testenv"
)

// lockstep is the real controller on the real API server, as a ruletest.Cluster.
// It is the controller's Probe, and holds back every reconcile outside Settle.
type lockstep struct {
	*server
	*ruletest.World
	setup      ruletest.Setup
	account    string
	clock      *clocktesting.FakeClock
	controller *unit.Unit
	stop       func() error

	paused     sync.RWMutex
	reconciles atomic.Int64

	noticing sync.Mutex
	// noticed has, for each type that the controller watches, the resourceVersions that it has acted on.
	noticed map[schema.GroupResource]map[[2]string]string
}

// onRealServer runs the controller as an account. With none, it may do anything.
func onRealServer(account string) ruletest.Backend {
	return func(_ context.Context, setup ruletest.Setup) (ruletest.Cluster, error) {
		s, err := newServer(setup.Start)
		l := &lockstep{server: s, World: setup.World, setup: setup, account: account, clock: clocktesting.NewFakeClock(setup.Start)}
		l.paused.Lock()
		return l, err
	}
}

func await(ctx context.Context, what string, done func() (bool, error)) error {
	deadline := time.Now().Add(testenv.Patience)
	for pause := 20 * time.Microsecond; ; pause = min(2*pause, 5*time.Millisecond) {
		if finished, err := done(); finished || err != nil {
			return err
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return fmt.Errorf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

func (l *lockstep) start(ctx context.Context) error {
	config := rest.CopyConfig(l.config)
	config.Impersonate.UserName = l.account
	config.Wrap(l.refuseWrites)
	running, cancel := context.WithCancel(context.Background())
	started, ended := make(chan *unit.Unit, 1), make(chan error, 1)
	go func() {
		ended <- controller.Run(running, controller.Options{
			Options: unit.Options{
				Cluster: engine.Cluster{Config: config, Instance: ruletest.Instance, StateNamespace: ruletest.StateNamespace},
				Rules:   engine.Origin{Paths: l.setup.RulePaths, Settings: l.setup.Settings}, DryRun: l.setup.DryRun, Live: !l.setup.DryRun, AllowHosts: []string{"*"},
				Logger: slog.New(slog.DiscardHandler), SecretsDir: "testdata/secrets", Clock: l.clock, Probe: l,
			},
			Workers: 4, Started: func(u *unit.Unit) { started <- u },
		})
	}()
	l.stop = func() error {
		cancel()
		return <-ended
	}
	return await(ctx, "the controller has filled its caches", func() (bool, error) {
		select {
		case l.controller = <-started:
		default:
		}
		if len(ended) > 0 {
			return false, errors.New("the controller ended")
		}
		return l.controller != nil && l.noteCaches(), nil
	})
}

func (l *lockstep) noteCaches() bool {
	cached, filled := l.controller.Cached()
	l.noticing.Lock()
	defer l.noticing.Unlock()
	l.noticed = map[schema.GroupResource]map[[2]string]string{}
	for t, objects := range cached {
		l.noticed[t.GroupResource()] = map[[2]string]string{}
		for _, obj := range objects {
			l.noticed[t.GroupResource()][[2]string{obj.Namespace(), obj.Name()}] = obj.ResourceVersion()
		}
	}
	return filled
}

func (l *lockstep) Noticed(key kube.Key, obj kube.Object) {
	l.noticing.Lock()
	defer l.noticing.Unlock()
	if versions := l.noticed[key.Type.GroupResource()]; versions != nil {
		versions[[2]string{key.Namespace, key.Name}] = obj.ResourceVersion()
	}
}

func (l *lockstep) Reconciling() {
	l.paused.RLock()
	defer l.paused.RUnlock()
	l.reconciles.Add(1)
}

// RoundTrip is every endpoint that the rules call.
func (l *lockstep) RoundTrip(request *http.Request) (*http.Response, error) {
	answer := l.Answer(request.URL.String())
	return &http.Response{StatusCode: answer.Status, Header: answer.Header, Body: io.NopCloser(bytes.NewReader(answer.Body)), Request: request}, nil
}

func (l *lockstep) refuseWrites(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		if r, writes := targetOf(request); !writes || !l.Refuses(r.Group, r.Resource, r.namespace, r.name) {
			return next.RoundTrip(request)
		}
		status := fmt.Sprintf(`{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Forbidden","code":403,"message":%q}`, change.TestRefusal)
		return &http.Response{
			StatusCode: http.StatusForbidden, Header: http.Header{"Content-Type": {"application/json"}},
			Body: io.NopCloser(strings.NewReader(status)), Request: request,
		}, nil
	})
}

// catchUp waits until the controller has noticed every write, and reports whether there was any.
func (l *lockstep) catchUp(ctx context.Context) (bool, error) {
	written := l.takeWritten()
	for _, r := range written {
		// The state ConfigMap is written at the controller's own pace, and no rule touches it.
		if r.namespace == ruletest.StateNamespace && r.Resource == "configmaps" {
			continue
		}
		err := await(ctx, "the controller has seen "+r.Resource+" "+r.name, func() (bool, error) {
			l.noticing.Lock()
			versions := l.noticed[r.GroupResource()]
			noticed := versions[[2]string{r.namespace, r.name}]
			l.noticing.Unlock()
			if versions == nil {
				return true, nil
			}
			obj, err := l.get(ctx, r)
			return noticed == obj.ResourceVersion(), err
		})
		if err != nil {
			return false, err
		}
	}
	return len(written) > 0, nil
}

func (l *lockstep) Settle(ctx context.Context, now time.Time) (time.Time, error) {
	if l.stop == nil {
		if err := l.start(ctx); err != nil {
			return time.Time{}, err
		}
	}
	if _, err := l.catchUp(ctx); err != nil {
		return time.Time{}, err
	}
	l.stamps.set(now)
	l.clock.SetTime(now)
	l.paused.Unlock()
	defer l.paused.Lock()
	err := await(ctx, "the controller rests", func() (bool, error) {
		reconciles := l.reconciles.Load()
		if idle, err := l.idle(ctx); !idle || err != nil {
			return false, err
		}
		if wrote, err := l.catchUp(ctx); wrote || err != nil {
			return false, err
		}
		idle, err := l.idle(ctx)
		return idle && l.reconciles.Load() == reconciles, err
	})
	return l.controller.NextWake(), err
}

// idle allows for the calls that follow Jobs, which run until a step finishes them.
func (l *lockstep) idle(ctx context.Context) (bool, error) {
	idle, calls := l.controller.Idle()
	if !idle || calls == 0 {
		return idle, nil
	}
	running, err := l.runningJobs(ctx)
	return len(running) == calls, err
}

func (l *lockstep) Close() (err error) {
	l.paused.Unlock()
	if l.stop != nil {
		err = l.stop()
	}
	return errors.Join(err, l.wipe(context.Background()))
}
