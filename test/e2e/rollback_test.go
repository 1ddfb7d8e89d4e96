package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/kubetend/tend/test/testenv"
)

func TestTimerThatASavedManifestBringsBackStartsAgain(t *testing.T) {
	for name, restore := range map[string][]string{
		"apply":             {"apply"},
		"server-side apply": {"apply", "--server-side", "--force-conflicts"},
		"replace":           {"replace"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			widget := w.widget("a", "", "")
			w.rules(idleFor("4s", isIdle))
			tend := w.run()
			first := w.timerAfter(widget, time.Time{})
			// Its field managers are saved too, and they name tend.
			saved := w.get(widget)
			saved.SetResourceVersion("")
			w.patch(widget, "spec: {busy: true}")
			w.eventually("the timer stops", func() bool { return len(w.timers(w.get(widget))) == 0 })
			tend.Kill()
			time.Sleep(time.Until(first.Add(4 * time.Second)))

			if name != "replace" {
				saved.SetManagedFields(nil)
			} else {
				saved.SetResourceVersion(w.get(widget).GetResourceVersion())
			}
			text, err := json.Marshal(saved)
			testenv.Must(t, err)
			file := filepath.Join(t.TempDir(), "saved.json")
			testenv.Must(t, os.WriteFile(file, text, 0o600))
			restored := time.Now()
			cluster.Admin.Exec(t, cluster.Kubectl(), append(restore, "-f", file)...).OK(t)
			w.patch(widget, "spec: {busy: null}")
			w.equal("timers after the restore", len(w.timers(w.get(widget))), 1)

			w.run()
			w.deletedNoEarlierThan(widget, restored.Add(4*time.Second))
		})
	}
}
