package soak

import (
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/test/soak/checker"
	"github.com/kubetend/tend/test/testenv"
)

const archiveBudget = 64 << 10

var archiveRight = testenv.Allow("get,list,create,update,delete", "", "secrets")

// fileReport keeps archived deletes coming, so that every other fault meets some. An edit outdates a copy.
func (c *campaign) fileReport(random *rand.Rand) {
	key := nearby(checker.Reports, "n"+pick(random, []string{"1", "2", "3", "4"}))
	spec := fields{"note": c.next(), "expires": in(time.Duration(random.IntN(3)) * time.Second)}
	if c.history.get(key) == nil {
		_ = c.create(c.ctx, key, nil, spec)
	} else {
		_ = c.set(c.ctx, key, fields{"spec": spec})
	}
}

func (c *campaign) dueReport(note string) (checker.Key, bool) {
	key := nearby(checker.Reports, "bait-"+c.next())
	return key, c.lay(key, nil, fields{"note": note, "expires": in(0)})
}

// fillArchive makes three reports fall due, of which the budget has room for two.
func (c *campaign) fillArchive(random *rand.Rand) bool {
	var reports []checker.Key
	for range 3 {
		noise := make([]byte, archiveBudget/3)
		for i := range noise {
			noise[i] = byte(random.Uint32())
		}
		key, laid := c.dueReport(hex.EncodeToString(noise))
		defer c.discard(key)
		if !laid {
			return false
		}
		reports = append(reports, key)
	}
	time.Sleep(3 * time.Second)
	return within(stagePatience, func() bool {
		return slices.ContainsFunc(c.status().Warnings, func(warning string) bool { return strings.Contains(warning, "the archive is full") }) ||
			!slices.ContainsFunc(reports, func(key checker.Key) bool { return c.history.get(key) != nil })
	})
}

func (c *campaign) forbidArchive(*rand.Rand) bool {
	c.admin(func() { c.cluster.Delete(c.t, c.archiveBinding) })
	defer c.admin(func() { c.archiveBinding = c.cluster.Grant(c.t, c.tend, stateNamespace, archiveRight) })
	before := c.archiveForbidden.Load()
	key, laid := c.dueReport("")
	time.Sleep(2 * time.Second)
	return laid && within(stagePatience, func() bool { return c.archiveForbidden.Load() > before || c.history.get(key) == nil })
}

// corruptArchive damages a copy while its delete keeps failing, for longer than tend may trust the copy.
func (c *campaign) corruptArchive(*rand.Rand) bool {
	key := nearby(checker.Reports, "bait-"+c.next())
	defer c.inject(testenv.On("delete", checker.Reports).Named(key.Name), testenv.Answer(http.StatusInternalServerError))()
	if !c.lay(key, nil, fields{"expires": in(0)}) ||
		!within(stagePatience, func() bool { return c.history.present().HasCopy(c.history.get(key)) }) {
		return false
	}
	fired := false
	for secret := range c.history.present() {
		if secret.Resource == checker.Secrets {
			_, err := c.cluster.Client.CoreV1().Secrets(stateNamespace).Patch(c.ctx, secret.Name, types.MergePatchType,
				[]byte(`{"stringData": {"`+checker.ArchiveKey+`": "damaged"}}`), metav1.PatchOptions{})
			fired = fired || err == nil
		}
	}
	time.Sleep(8 * time.Second)
	return fired
}
