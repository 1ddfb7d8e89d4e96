package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/testenv"
)

const jobRules = `
rules:
  - name: finished-jobs
    resource: jobs.batch
    when: condition(object, 'Complete').status == 'True'
    actions:
      - deleteExpired: {after: 1h, since: object.status.completionTime}
`

// A reaper starts a controller that deletes finished Jobs.
type reaper func(namespace string) (p *process, stop func())

func (c *cluster) tendReaper(namespace string) (*process, func()) {
	p := c.startTend(c.Admin, namespace, jobRules)
	return p.process, p.stop
}

// builtinReaper needs the garbage collector, because ttl-after-finished deletes in the foreground.
func (c *cluster) builtinReaper(string) (*process, func()) {
	tools := must(exec.Command(filepath.Join(testenv.Root(), "test", "tools.sh")).Output())
	p := c.launch(c.Admin.Command(filepath.Join(strings.TrimSpace(string(tools)), "kube-controller-manager"),
		"--kubeconfig="+c.Admin.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--controllers=ttl-after-finished,garbagecollector", "--kube-api-qps=100000", "--kube-api-burst=100000"))
	return p, p.Kill
}

// finishJobs creates finished Jobs whose expiries spread over whole seconds,
// starting soon enough after their creation for a controller to have caught up.
func (c *cluster) finishJobs(namespace string, count, seconds int, notBefore time.Time) (due moments) {
	client, began := c.fast.BatchV1().Jobs(namespace), time.Now()
	created := make([]*batchv1.Job, count)
	inParallel(count, func(i int) (err error) {
		created[i], err = client.Create(ctx, job(i), metav1.CreateOptions{})
		return err
	})
	start := notBefore
	if start.IsZero() {
		start = time.Now().Add(2*time.Since(began) + 3*time.Second).Truncate(time.Second)
	}
	due = moments{}
	for i, j := range created {
		due[j.Name] = start.Add(time.Duration(i*seconds/count) * time.Second)
	}
	inParallel(count, func(i int) error {
		created[i].Status = finishedAt(due[created[i].Name].Add(-jobTTL))
		_, err := client.UpdateStatus(ctx, created[i], metav1.UpdateOptions{})
		return err
	})
	return due
}

// expiry is how late each Job of one run was marked for deletion and gone, in milliseconds.
type expiry struct {
	marked, gone sample
	requests     float64
}

// expireJobs times a controller that is running, warm and idle when the first Job falls due.
func (c *cluster) expireJobs(start reaper, count, seconds int) expiry {
	namespace := c.newNamespace()
	p, stop := start(namespace)
	warm := c.observe(jobs, namespace)
	c.finishJobs(namespace, 1, 1, time.Now())
	warm.await(p, warm.gone, 1)
	warm.stop()
	result := c.awaitExpiries(p, namespace, c.finishJobs(namespace, count, seconds, time.Time{}))
	stop()
	return result
}

func (c *cluster) awaitExpiries(p *process, namespace string, due moments) (result expiry) {
	o := c.observe(jobs, namespace)
	defer o.stop()
	p.settle()
	before := c.requests("jobs")
	if late := time.Since(due.first()); late > 0 {
		p.failf("setting up ended %v after the first expiry: the machine is too busy", late)
	}
	result = o.lateness(p, due)
	p.settle()
	result.requests = (c.requests("jobs") - before) / float64(len(due))
	return result
}

// expiries are the runs of one controller.
type expiries []expiry

func (runs expiries) each(measure func(expiry) float64) (figures sample) {
	for _, run := range runs {
		figures.add(measure(run))
	}
	return figures
}

func p99Gone(e expiry) float64 { return e.gone.p99() }

func early(e expiry) float64 {
	return float64(len(slices.DeleteFunc(slices.Clone(e.marked), func(late float64) bool { return late >= 0 })))
}

func (c *cluster) compareReapers(count, seconds int) (tend, builtin expiries) {
	c.alternate(
		func() { builtin = append(builtin, c.expireJobs(c.builtinReaper, count, seconds)) },
		func() { tend = append(tend, c.expireJobs(c.tendReaper, count, seconds)) })
	return tend, builtin
}

func jobsRow(b *bench) {
	count := b.scaled(2_000)
	tend, builtin := b.startCluster(testenv.Options{}).compareReapers(count, 1)
	rate := func(e expiry) float64 { return float64(count) * 1000 / slices.Max(e.gone) }
	requests := func(e expiry) float64 { return e.requests }
	t := table{fmt.Sprint(count, " finished Jobs"), "ttl-after-finished"}
	t.line("Jobs a second", tend.each(rate), builtin.each(rate), ratioAtLeast(3))
	t.line("requests a Job", tend.each(requests), builtin.each(requests), alwaysAtMost(1.01))
}

func latenessRow(b *bench) {
	count, seconds := b.scaled(200), b.scaledSeconds(30)
	tend, builtin := b.startCluster(testenv.Options{}).compareReapers(count, seconds)
	b.quiet = tend.each(p99Gone)
	p99Marked := func(e expiry) float64 { return e.marked.p99() }
	t := table{fmt.Sprintf("%d expiries over %d s", count, seconds), "ttl-after-finished"}
	t.line("deleted early", tend.each(early), builtin.each(early), alwaysAtMost(0))
	t.line("p99 ms until gone", b.quiet, builtin.each(p99Gone), ratioAtMost(0.5))
	t.line("p99 ms until marked for deletion", tend.each(p99Marked), builtin.each(p99Marked), target{})
}

func drainRow(b *bench) {
	c := b.startCluster(testenv.Options{})
	count, seconds, backlog := b.scaled(200), b.scaledSeconds(30), b.scaled(20_000)
	for len(b.quiet) < b.repeats {
		b.quiet.add(p99Gone(c.expireJobs(c.tendReaper, count, seconds)))
	}
	var runs expiries
	var drained sample
	b.alternate(func() {
		namespace, began := c.newNamespace(), time.Now()
		c.createConfigMaps(namespace, backlog)
		// The whole backlog falls due with the first Job.
		start := time.Now().Add(time.Since(began)/4 + 5*time.Second).Truncate(time.Second)
		due := c.finishJobs(namespace, count, seconds, start)
		o := c.observe(configMaps, namespace)
		defer o.stop()
		p := c.startTend(c.Admin, namespace, jobRules+fmt.Sprintf(
			`  - {name: backlog, resource: configmaps, actions: [{deleteExpired: {at: "timestamp('%s')"}}]}`, start.UTC().Format(time.RFC3339)))
		p.awaitVisits(backlog + count)
		runs = append(runs, c.awaitExpiries(p.process, namespace, due))
		drained.add(o.await(p.process, o.gone, backlog).last().Sub(start).Seconds())
		p.stop()
	})
	t := table{fmt.Sprintf("%d expiries while %d drain", count, backlog), "with no backlog"}
	t.line("deleted early", runs.each(early), nil, alwaysAtMost(0))
	t.line("p99 ms until gone", runs.each(p99Gone), b.quiet, ratioAtMost(10))
	t.line("seconds that the backlog lasted", drained, nil, target{})
}
