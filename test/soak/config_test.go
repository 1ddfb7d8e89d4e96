package soak

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/test/soak/checker"
	"github.com/kubetend/tend/test/testenv"
)

var (
	//go:embed testdata/rules.yaml
	baseRules string
	//go:embed testdata/tunnels.yaml
	tunnelRules string
	//go:embed testdata/trap.yaml
	trapRules string
	//go:embed testdata/neighbours.yaml
	neighbourRules string
	//go:embed testdata/additions.yaml
	addedRules string
	//go:embed testdata/estate.yaml
	estateRules string
	//go:embed testdata/desks.yaml
	deskRule string
	//go:embed testdata/accounts.yaml
	accountRule string
)

// emptiedTunnelRule has lost its finalizer. A rule that left its set altogether would linger for longer than a campaign.
const emptiedTunnelRule = "rules: [{name: close, resource: tunnels.soak.example.com, when: 'false', actions: [event: {reason: None, message: none}]}]\n"

// lastingRules are those that no reload takes away.
func lastingRules() string {
	return strings.Join([]string{baseRules, neighbourRules, addedRules, estateRules}, "---\n")
}

func (c *campaign) setRules(documents ...string) {
	text := strings.ReplaceAll(strings.Join(documents, "---\n"), "http://HOOKS", "http://"+c.hookAddress)
	c.admin(func() {
		c.cluster.Apply(c.t, stateNamespace, fmt.Sprintf(
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: rules}, data: {rules.yaml: %s}}", testenv.JSON(c.t, text)))
	})
}

// reload puts other rules in place for a while.
func (c *campaign) reload(result string, documents ...string) bool {
	reloads := func() float64 { return c.steady.Metric(c.t, "tend_reloads_total", `result="`+result+`"`) }
	before := reloads()
	c.setRules(documents...)
	defer c.setRules(lastingRules(), tunnelRules)
	time.Sleep(3 * time.Second)
	return within(10*time.Second, func() bool { return reloads() > before })
}

// reloadGoodRules takes the finalizer out of a rule, and adds a rule that reads a new field.
func (c *campaign) reloadGoodRules(*rand.Rand) bool {
	return c.reload("success", lastingRules(), emptiedTunnelRule, trapRules)
}

// reloadBadRules offers rules that must change nothing, though some of their text would delete.
func (c *campaign) reloadBadRules(random *rand.Rand) bool {
	return c.reload("error", pick(random, []string{
		"",
		baseRules[:len(baseRules)/2] + "[",
		strings.Replace(trapRules, `"!has(object.spec.owner)"`, "!has(object.spec.owner)", 1),
		strings.Replace(trapRules, "when:", "whenever:", 1),
	}))
}

func (c *campaign) deleteState(*rand.Rand) (fired bool) {
	c.admin(func() {
		fired = c.cluster.Client.CoreV1().ConfigMaps(stateNamespace).Delete(c.ctx, checker.StateConfigMap, metav1.DeleteOptions{}) == nil
	})
	return fired
}

func (c *campaign) corruptState(*rand.Rand) (fired bool) {
	c.admin(func() {
		_, err := c.cluster.Client.CoreV1().ConfigMaps(stateNamespace).Patch(c.ctx, checker.StateConfigMap, types.MergePatchType,
			[]byte(`{"data": {"state.json": "{\"version\": 1, \"finali", "status.json": "?"}}`), metav1.PatchOptions{})
		fired = err == nil
	})
	return fired
}
