package plan_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

const (
	day        = 24 * time.Hour
	dayNotice  = `notice: {period: 1d, steps: [http: {url: "https://chat.test/${int(deletesAt - timestamp('2030-01-07T12:00:00Z')) / 3600000000000}h", expect: "response.body != 'no'"}]}`
	expiring   = "[{name: previews, resource: configmaps, match: {labelSelector: preview}, actions: [deleteExpired: {after: 3d, " + dayNotice + "}]}]"
	preview    = "ConfigMap a/x: {labels: {preview: x}}"
	previewOut = "delete ConfigMap a/x"
)

// told is the notice of a delete that comes this long after the start.
func told(after time.Duration) string {
	return fmt.Sprintf("http POST https://chat.test/%dh", after/time.Hour)
}

func deleting(fields string) string {
	return "[{name: previews, resource: configmaps, match: {labelSelector: preview}, " + fields + " actions: [delete: {" + dayNotice + "}]}]"
}

// expectShown checks kubetend.io/deletes-at. Zero is none.
func (w *world) expectShown(after time.Duration) {
	w.t.Helper()
	w.settle()
	want := ""
	if after > 0 {
		want = start.Add(after).Format(time.RFC3339)
	}
	if got := w.get("ConfigMap a/x").Text("metadata", "annotations", "kubetend.io/deletes-at"); got != want {
		w.t.Fatalf("deletes-at is %q, want %q", got, want)
	}
}

func (w *world) snooze(after time.Duration) {
	w.patch("ConfigMap a/x: {annotations: {kubetend.io/keep-until: '" + start.Add(after).Format(time.RFC3339) + "'}}")
}

func TestNoticeComesOnePeriodAhead(t *testing.T) {
	for name, c := range map[string]struct {
		rule string
		date time.Duration
	}{
		"expiry":     {expiring, 3 * day},
		"for":        {deleting("for: 5d,"), 5 * day},
		"window":     {deleting(`window: {cron: "0 2 * * SAT", duration: 1h},`), 4*day + 14*time.Hour},
		"own window": {deleting(`window: {cron: "0 2 * * ${'SAT'}", duration: 1h},`), 4*day + 14*time.Hour},
		"for+window": {deleting(`for: 6d, window: {cron: "0 2 * * SAT", duration: 1h},`), 11*day + 14*time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.rule)
			w.create(preview)
			if strings.HasPrefix(name, "for") {
				w.expectShown(c.date)
			} else {
				w.expectShown(0)
			}
			w.expectAfter(c.date-day, told(c.date))
			w.expectShown(c.date)
			w.restart(c.rule)
			w.expectAfter(day, previewOut)
		})
	}
}

func TestOverdueObjectGetsItsWholePeriodFromDelivery(t *testing.T) {
	w := newWorld(t, expiring)
	w.bodies["chat"] = "no"
	w.create(preview)
	w.now = w.now.Add(10 * day)
	w.expectNothingFor(2 * day)
	w.expectEvent(w.expectError("ConfigMap a/x", "expect is false"), "NoticeFailed")
	w.expectShown(0)

	clear(w.bodies)
	w.restart(expiring)
	w.expect(told(13 * day))
	w.expectAfter(day, previewOut)
}

func TestSnoozeMovesTheNotice(t *testing.T) {
	w := newWorld(t, expiring)
	w.create(preview)
	w.expectAfter(2*day, told(3*day))
	w.snooze(3*day + time.Hour)
	w.expectShown(3*day + time.Hour)
	w.snooze(10 * day)
	w.expectShown(0)
	w.expectAfter(7*day, told(10*day))
	// The owner has been told a time, and it stands.
	w.snooze(0)
	w.expectAfter(day, previewOut)
}

func TestSnoozeThatPassedDuringAnOutageNeedsANewNotice(t *testing.T) {
	w := newWorld(t, expiring)
	w.create(preview)
	w.expectAfter(2*day, told(3*day))
	w.snooze(10 * day)
	w.now = start.Add(20 * day)
	w.restart(expiring)
	w.expect(told(21 * day))
	w.expectAfter(day, previewOut)
}

func TestNoticeIsWithdrawnWhenTheObjectStopsQualifying(t *testing.T) {
	rule := deleting("when: object.data.idle == 'true',")
	for name, stop := range map[string]string{"false": "{data: {idle: 'false'}}", "error": "{data: {idle: null}}", "no match": "{labels: {preview: null}}"} {
		for _, lost := range []bool{false, true} {
			t.Run(fmt.Sprint(name, lost), func(t *testing.T) {
				const idle = "ConfigMap a/x: {labels: {preview: x}, data: {idle: 'true'}}"
				w := newWorld(t, rule)
				w.create(idle)
				w.expect(told(day))
				if lost {
					w.faults["bookkeeping"] = errDown
				}
				w.patch("ConfigMap a/x: " + stop)
				if w.expectNothingFor(time.Hour); !lost {
					w.expectShown(0)
				}
				clear(w.faults)
				w.patch(idle)
				w.expect(told(day + time.Hour))
				w.expectAfter(day, previewOut)
			})
		}
	}
}

func TestDeletesAtIsNeverAReasonAndGoesWithItsRule(t *testing.T) {
	w := newWorld(t, expiring)
	w.create("ConfigMap a/x: {labels: {preview: x}, annotations: {kubetend.io/deletes-at: '2020-01-01T00:00:00Z'}}")
	w.expectShown(0)
	w.expectAfter(2*day, told(3*day))
	w.reload("[]")
	w.expectShown(0)
}

func TestSparedObjectGetsNoNotice(t *testing.T) {
	for _, annotation := range []string{"kubetend.io/keep-until: soon", "kubetend.io/ignore: 'yes'", "kubetend.io/ignore: 'true'"} {
		w := newWorld(t, expiring)
		w.create(preview)
		w.expectAfter(2*day, told(3*day))
		w.patch("ConfigMap a/x: {annotations: {" + annotation + "}}")
		w.expectShown(0)
		w.expectNothingFor(5 * day)
	}
}

func TestPausedRuleAnnouncesWhenItIsResumed(t *testing.T) {
	w := newWorld(t, expiring, withLedger)
	w.create(preview)
	w.pause("previews")
	w.expectNothingFor(5 * day)
	w.resume("previews")
	w.expect(told(6 * day))
	w.expectAfter(day, previewOut)
}

func TestHaltedRuleAnnouncesNothing(t *testing.T) {
	w := newWorld(t, deleting("limit: {haltAbove: 1},"))
	w.create("{" + preview + ", ConfigMap a/y: {labels: {preview: x}}}")
	w.expectNothingFor(3 * day)
	w.expectHalted("previews", "2 of 2")
	if held := w.outcomes[w.key("ConfigMap a/x")].Verdicts[0].Held; len(held) != 1 || !held[0].Approvable {
		t.Errorf("it cannot be approved: %+v", held)
	}
}

func TestHaltAboveCountsObjectsUnderNotice(t *testing.T) {
	w := newWorld(t, deleting("limit: {haltAbove: 1},"))
	w.create(preview)
	w.advance(time.Hour)
	w.create("ConfigMap a/y: {labels: {preview: x}}")
	w.advance(3 * day)
	w.expectHalted("previews", "2 of 2")
	w.expectNeverSent("delete")
}

func TestEventOfANoticeMustSucceedAndComesOnce(t *testing.T) {
	const rule = "[{name: r, resource: pods, actions: [evict: {notice: {period: 1h, steps: [event: {reason: Evicting}]}}]}]"
	w := newWorld(t, rule)
	w.faults["event"] = errDown
	w.create("Pod a/x:")
	w.expectNothingFor(day)
	clear(w.faults)
	w.restart(rule)
	w.expect("event Pod a/x")
	w.restart(rule)
	w.expectAfter(time.Hour, "evict Pod a/x")
}

func TestNoDeleteComesSoonerThanAPeriodAfterANotice(t *testing.T) {
	rules := []string{expiring, deleting(""), deleting("for: 2d,"), deleting(`window: {cron: "0 2 * * *", duration: 3h},`)}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		rule := rules[random.IntN(len(rules))]
		w := newWorld(t, rule)
		w.create(preview)
		qualifiesSince, keptUntil := start, start
		for range 12 {
			if w.settle(); w.get("ConfigMap a/x") == nil {
				break
			}
			hours := time.Duration(1+random.IntN(60)) * time.Hour
			switch random.IntN(6) {
			case 0:
				w.now = w.now.Add(hours)
				w.restart(rule)
			case 1:
				keptUntil = w.now.Add(hours)
				w.snooze(keptUntil.Sub(start))
			case 2:
				w.patch("ConfigMap a/x: {labels: {preview: null}}")
				w.settle()
				w.patch(preview)
				qualifiesSince = w.now
			default:
				w.advance(hours)
			}
		}
		w.advance(10 * day)
		notices, deletes := w.sent("http"), w.sent("delete")
		if len(deletes) != 1 || len(notices) == 0 {
			t.Fatalf("seed %d: notices %v, deletes %v", seed, notices, deletes)
		}
		if last, at := notices[len(notices)-1].at, deletes[0].at; last.Before(qualifiesSince) || at.Before(last.Add(day)) || at.Before(keptUntil) {
			t.Fatalf("seed %d: qualifies since %s, kept until %s, notice at %s, delete at %s", seed, qualifiesSince, keptUntil, last, at)
		}
	}
}
