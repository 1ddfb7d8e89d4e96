package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubetend/tend/test/testenv"
)

var ruleSets = schema.GroupVersionResource{Group: "kubetend.io", Version: "v1alpha1", Resource: "rulesets"}

// startTeamCluster serves RuleSets, and lets every team's account do anything.
func (b *bench) startTeamCluster() *cluster {
	c := b.startCluster(testenv.Options{})
	tools := strings.TrimSpace(string(must(exec.Command(filepath.Join(testenv.Root(), "test", "tools.sh")).Output())))
	manifests := must(c.Admin.Command(filepath.Join(tools, "helm"), "template", "tend", filepath.Join(testenv.Root(), "charts", "tend"),
		"--set", "ruleSets.enabled=true", "--show-only", "templates/rulesets.yaml").Output())
	for _, args := range [][]string{
		{"apply", "-f", b.file("rulesets.yaml", string(manifests))},
		{"wait", "--for=condition=Established", "crd/rulesets.kubetend.io"},
		{"create", "clusterrolebinding", "teams", "--clusterrole=cluster-admin", "--group=system:serviceaccounts"},
	} {
		must(c.Admin.Command(c.Kubectl(), args...).Output())
	}
	return c
}

func (c *cluster) createRuleSet(namespace, rules string) {
	must(c.fast.CoreV1().ServiceAccounts(namespace).Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "tend-ruleset"}}, metav1.CreateOptions{}))
	set := &unstructured.Unstructured{}
	check(yaml.Unmarshal([]byte("{apiVersion: kubetend.io/v1alpha1, kind: RuleSet, metadata: {name: rules}}"), set))
	var spec map[string]any
	check(yaml.Unmarshal([]byte(rules), &spec))
	set.Object["spec"] = spec
	must(c.Dynamic.Resource(ruleSets).Namespace(namespace).Create(ctx, set, metav1.CreateOptions{}))
}

func (c *cluster) startHost() *controller {
	p := c.tendCommand(c.Admin, jobRules)
	p.cmd.Args = append(p.cmd.Args, "--rulesets")
	p.process = c.launch(p.cmd)
	return p
}

func (c *controller) ruleSets(reason string) int {
	metrics, _ := c.get("/metrics")
	return int(sumMetric(metrics, "tend_rulesets", `reason="`+reason+`"`))
}

func teamsRow(b *bench) {
	c := b.startTeamCluster()
	count, seconds := b.scaled(200), b.scaledSeconds(60)
	rules := "rules:\n"
	for i, resource := range []string{"configmaps", "secrets", "services", "pods", "jobs.batch"} {
		rules += fmt.Sprintf("  - {name: rule-%d, resource: %s, match: {labelSelector: team}, actions: [{deleteExpired: {after: 30d}}]}\n", i, resource)
	}
	for range count {
		namespace := c.newNamespace()
		c.createConfigMaps(namespace, 10)
		c.createRuleSet(namespace, rules)
	}
	var started, peak, cores, lost, series sample
	b.alternate(func() {
		p := c.startHost()
		p.await("every RuleSet is ready", func() bool { return p.ruleSets("Active") == count })
		started.add(time.Since(p.began).Seconds())
		time.Sleep(5 * time.Second)
		began, cpu := time.Now(), p.cpuSeconds()
		time.Sleep(time.Duration(seconds) * time.Second)
		cores.add((p.cpuSeconds() - cpu) / time.Since(began).Seconds())
		peak.add(p.peakMiB())
		lost.add(float64(strings.Count(p.output(), "lost the Lease")))
		metrics, _ := p.get("/metrics")
		series.add(float64(strings.Count(metrics, "\ntend_")))
		p.stop()
	})
	t := table{work: fmt.Sprintf("%d teams with five types each", count)}
	t.line("seconds until all are ready", started, nil, target{})
	t.line("times that the Lease was lost", lost, nil, alwaysAtMost(0))
	t.line("peak MiB", peak, nil, alwaysAtMost(400))
	t.line("cores at rest", cores, nil, alwaysAtMost(0.02))
	t.line("series of tend's metrics", series, nil, alwaysAtMost(100))
}

// hungryRules build the largest values that they may, and write without end.
const hungryRules = `  - name: builds
    resource: configmaps
    when: size(lists.range(size(object.metadata.labels.team) + 900000)) == 0
    actions: [{wait: "true"}]
  - name: writes
    resource: configmaps
    related:
      first: {resource: configmaps, name: object-000000}
    when: object.metadata.name.startsWith('object-') && object.metadata.name != 'object-000000'
    actions: [{patch: {merge: {data: {seen: "${related.first[0].metadata.labels.team}"}}}}]
`

// greedyTeamRow times the platform's rule beside a team that always has work.
func greedyTeamRow(b *bench) {
	c := b.startTeamCluster()
	count, seconds := b.scaled(200), b.scaledSeconds(30)
	team := c.newNamespace()
	c.createConfigMaps(team, 200)
	c.createRuleSet(team, "rules:\n"+hungryRules+greedyRule)
	var runs expiries
	var cores, peak sample
	b.alternate(func() {
		namespace, p := c.newNamespace(), c.startHost()
		p.await("the team is over its budget", func() bool { return p.ruleSets("OverBudget") == 1 })
		o := c.observe(jobs, namespace)
		defer o.stop()
		due := c.finishJobs(namespace, count, seconds, time.Time{})
		began, cpu := time.Now(), p.cpuSeconds()
		everySecond(int(time.Until(due.last()).Seconds())+1, func(i int) {
			patch := fmt.Appendf(nil, `{"metadata": {"labels": {"team": "changed-%d"}}}`, i)
			must(c.fast.CoreV1().ConfigMaps(team).Patch(ctx, nameOf(0), types.MergePatchType, patch, metav1.PatchOptions{}))
		})
		cores.add((p.cpuSeconds() - cpu) / time.Since(began).Seconds())
		peak.add(p.peakMiB())
		runs = append(runs, o.lateness(p.process, due))
		p.stopExpecting(func(line string) bool { return strings.Contains(line, "team="+team) })
	})
	t := table{work: fmt.Sprintf("%d expiries beside a team that uses all it can get", count)}
	t.line("deleted early", runs.each(early), nil, alwaysAtMost(0))
	t.line("p99 ms until gone", runs.each(p99Gone), nil, alwaysAtMost(100))
	t.line("cores that tend used", cores, nil, target{})
	t.line("peak MiB", peak, nil, target{})
}
