package controller

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/engine/internal/cluster"
	"github.com/kubetend/tend/engine/internal/source"
	"github.com/kubetend/tend/engine/internal/unit"
	"github.com/kubetend/tend/test/testenv"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func TestAPanicCostsOnlyItsReconcile(t *testing.T) {
	server := testenv.New(t, testenv.Options{})
	namespace := server.Namespace(t, "panic")
	refs := server.Apply(t, namespace, `
{apiVersion: v1, kind: Secret, metadata: {name: cursed}}
---
{apiVersion: v1, kind: Secret, metadata: {name: plain}}`)
	var panics atomic.Int32
	var cured atomic.Bool
	config := rest.CopyConfig(server.Admin.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if strings.HasSuffix(request.URL.Path, "/cursed") && !cured.Load() {
				panics.Add(1)
				panic("cursed")
			}
			return next.RoundTrip(request)
		})
	})
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		ended <- Run(ctx, Options{Workers: 1, Options: unit.Options{
			Cluster: cluster.Cluster{Config: config, Instance: "tend", StateNamespace: namespace, Namespaces: []string{namespace}},
			Rules:   source.Origin{Paths: []string{"-"}, Stdin: strings.NewReader("rules: [{name: all, resource: secrets, actions: [{delete: {}}]}]")},
			Logger:  slog.New(slog.DiscardHandler),
		}})
	}()
	server.WaitGone(t, refs[1])
	testenv.Eventually(t, "the one worker survives two panics", func() bool { return panics.Load() >= 2 })
	cured.Store(true)
	server.WaitGone(t, refs[0])
	stop()
	testenv.Must(t, <-ended)
}
