package main

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kubetend/tend/test/testenv"
)

const workers = 16

var (
	ctx        = context.Background()
	configMaps = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	secrets    = schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
	jobs       = schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}
	widgets    = schema.GroupVersionResource{Group: "bench.test", Version: "v1", Resource: "widgets"}
)

// cluster is the control plane of one row.
type cluster struct {
	*bench
	*testenv.Cluster
	// fast speaks protobuf, which shortens the wait for objects to be created.
	fast kubernetes.Interface
}

func (b *bench) startCluster(options testenv.Options) *cluster {
	c := must(testenv.Start(options))
	b.later(c.Stop)
	config := rest.CopyConfig(c.Admin.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	return &cluster{b, c, must(kubernetes.NewForConfig(config))}
}

func (c *cluster) newNamespace() string {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: testenv.UniqueName("bench")}}
	return must(c.fast.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})).Name
}

// inParallel calls do for 0 to count-1 from all workers, and stops at an error.
func inParallel(count int, do func(i int) error) {
	var next atomic.Int64
	var errs [workers]error
	var running sync.WaitGroup
	for worker := range errs {
		running.Go(func() {
			for i := next.Add(1) - 1; i < int64(count) && errs[worker] == nil; i = next.Add(1) - 1 {
				errs[worker] = do(int(i))
			}
		})
	}
	running.Wait()
	check(errors.Join(errs[:]...))
}

// createConfigMaps creates those numbered 0 to count-1.
func (c *cluster) createConfigMaps(namespace string, count int) {
	inParallel(count, func(i int) error {
		_, err := c.fast.CoreV1().ConfigMaps(namespace).Create(ctx, configMap(i), metav1.CreateOptions{})
		return err
	})
}

func (c *cluster) createPods(namespace string, count int, pod func(i int) *corev1.Pod) {
	inParallel(count, func(i int) error {
		_, err := c.fast.CoreV1().Pods(namespace).Create(ctx, pod(i), metav1.CreateOptions{})
		return err
	})
}

func (c *cluster) metrics() string {
	return string(must(c.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)))
}

func (c *cluster) serverCPUSeconds() float64 {
	return sumMetric(c.metrics(), "process_cpu_seconds_total")
}

// requests is how many the API server has answered about a resource, by its own count. Watches are left out.
func (c *cluster) requests(resource string, labels ...string) float64 {
	metrics := c.metrics()
	labels = append(labels, `,resource="`+resource+`"`)
	return sumMetric(metrics, "apiserver_request_total", labels...) -
		sumMetric(metrics, "apiserver_request_total", append(labels, `verb="WATCH"`)...)
}

func sumMetric(metrics, name string, labels ...string) (sum float64) {
lines:
	for line := range strings.Lines(metrics) {
		if !strings.HasPrefix(line, name+"{") && !strings.HasPrefix(line, name+" ") {
			continue
		}
		for _, label := range labels {
			if !strings.Contains(line, label) {
				continue lines
			}
		}
		sum += must(strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64))
	}
	return sum
}
