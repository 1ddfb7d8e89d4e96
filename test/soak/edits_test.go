package soak

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubetend/tend/test/soak/checker"
	"github.com/kubetend/tend/test/testenv"
)

const (
	// editedLabel selects the ConfigMaps of the rules that faults edit.
	editedLabel = "edited"
	// mistakeLasts is how long a mistake stays once tend has loaded it.
	mistakeLasts = 2 * time.Second
	// pruneGrace is how long tend waits before it prunes a custom object. A mistake that ends sooner tests nothing else.
	pruneGrace = 5 * time.Second
)

// ruleSet is a ConfigMap with one rule, which one lane edits as people do.
type ruleSet struct {
	// text is the rule as it should be, as an element of a list.
	rule, text string
	// grace is how much longer a mistake in this rule must last to do harm.
	grace time.Duration
	// moves counts the ConfigMap's changes of name.
	moves int
}

func (s *ruleSet) ref() testenv.Ref {
	return testenv.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: stateNamespace, Name: fmt.Sprint(s.rule, "-", s.moves)}
}

// with is the rule after some replacements.
func (s *ruleSet) with(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(s.text) }

func (s *ruleSet) renamed() string {
	return s.with("- name: "+s.rule+"\n", fmt.Sprintf("- name: %s-renamed\n    renamedFrom: [%[1]s]\n", s.rule))
}

func inEstate(resource, name string) checker.Key {
	return checker.Key{Resource: resource, Namespace: checker.Estate, Name: name}
}

func (c *campaign) publish(set *ruleSet, rules string) (edition string) {
	return c.publishAs(set, "rules.yaml", rules)
}

// publishAs stores rules under a key. Beside them goes a rule that does nothing, and whose name tells this edition from all others.
func (c *campaign) publishAs(set *ruleSet, key, rules string) (edition string) {
	edition = "edition-" + c.next()
	data := map[string]string{
		key:            "rules:\n" + strings.ReplaceAll(rules, "http://HOOKS", "http://"+c.hookAddress),
		"edition.yaml": "rules: [{name: " + edition + ", resource: projects.soak.example.com, when: 'false', actions: [event: {reason: None, message: none}]}]",
	}
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: set.ref().Name, Labels: map[string]string{editedLabel: "true"}}, Data: data}
	c.admin(func() {
		configMaps := c.cluster.Client.CoreV1().ConfigMaps(stateNamespace)
		_, err := configMaps.Update(c.ctx, configMap, metav1.UpdateOptions{})
		if apierrors.IsNotFound(err) {
			_, err = configMaps.Create(c.ctx, configMap, metav1.CreateOptions{})
		}
		testenv.Must(c.t, err)
	})
	return edition
}

// edit returns once the leader has loaded the rules.
func (c *campaign) edit(set *ruleSet, rules string) { c.awaitEdition(c.publish(set, rules)) }

func (c *campaign) awaitEdition(edition string) {
	if !within(settleTime, func() bool {
		return c.t.Failed() || slices.ContainsFunc(c.status().Rules, func(rule ruleStatus) bool { return rule.Name == edition })
	}) {
		c.t.Errorf("%s: %s was not loaded within %s", checker.Convergence, edition, settleTime)
	}
}

// editAndRevert runs other rules for a while.
func (c *campaign) editAndRevert(set *ruleSet, rules string) {
	c.edit(set, rules)
	time.Sleep(set.grace + mistakeLasts)
	c.edit(set, set.text)
}

// move gives the ConfigMap a new name, as kustomize does at every edit. It calls between while there are two ConfigMaps, or none.
func (c *campaign) move(set *ruleSet, oldFirst bool, between func()) {
	old := set.ref()
	set.moves++
	if !oldFirst {
		edition := c.publish(set, set.text)
		time.Sleep(mistakeLasts)
		between()
		c.admin(func() { c.cluster.Delete(c.t, old) })
		c.awaitEdition(edition)
		return
	}
	c.admin(func() { c.cluster.Delete(c.t, old) })
	time.Sleep(mistakeLasts)
	between()
	time.Sleep(mistakeLasts)
	c.edit(set, set.text)
}

// demand waits for what tend must do, whatever the other faults. Since the time given, it may have lost its state and so be excused.
func (c *campaign) demand(key checker.Key, lacking string, since time.Time, done func(*checker.Object) bool) bool {
	checked := time.Now()
	hopeless := func() bool {
		if time.Since(checked) < stagePatience {
			return c.t.Failed()
		}
		checked = time.Now()
		return c.record().Excused(checker.Interval{From: since, To: checked})
	}
	met := false
	if !within(settleTime, func() bool {
		met = done(c.history.get(key))
		return met || hopeless()
	}) {
		c.report([]checker.Violation{{Invariant: checker.Convergence, Key: key, At: time.Now(), Message: lacking}})
	}
	return met
}

func exists(o *checker.Object) bool { return o != nil }
func gone(o *checker.Object) bool   { return o == nil }
