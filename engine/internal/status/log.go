package status

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/engine/internal/state"
)

// MaxLogged is how much of one error is logged.
const MaxLogged = 2000

// Log says each thing once: a warning about the whole instance, or a rule's new phase.
type Log struct {
	logger  *slog.Logger
	changed func()
	// phases belongs to the caller of Phases.
	phases map[string]string

	mu       sync.Mutex
	warnings map[string]string
}

// NewLog returns a Log that has said nothing yet. It calls changed, which must not block, when a warning comes or goes.
func NewLog(logger *slog.Logger, changed func()) *Log {
	return &Log{logger: logger, changed: changed, warnings: map[string]string{}}
}

// Warn logs err under a topic, and lists it until the topic has a nil error.
func (l *Log) Warn(topic string, err error) { l.note(slog.LevelError, topic, err) }

// Advise is Warn for a trouble that holds no rule back.
func (l *Log) Advise(topic string, err error) { l.note(slog.LevelWarn, topic, err) }

func (l *Log) note(level slog.Level, topic string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch standing, stands := l.warnings[topic]; {
	case errors.Is(err, context.Canceled), err == nil && !stands:
	case err == nil:
		delete(l.warnings, topic)
		l.changed()
	case standing != err.Error():
		l.warnings[topic] = err.Error()
		l.changed()
		l.logger.Log(context.Background(), level, topic, "error", err)
	}
}

// Warnings lists those that stand.
func (l *Log) Warnings() (lines []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, topic := range slices.Sorted(maps.Keys(l.warnings)) {
		lines = append(lines, kube.Truncate(topic+": "+strings.TrimPrefix(l.warnings[topic], topic+": "), maxStatusText))
	}
	return lines
}

// Phases logs those that differ from the last call's.
func (l *Log) Phases(phases []state.RuleStatus) {
	current := map[string]string{}
	for _, status := range phases {
		line := string(status.State)
		if status.State != state.Halted { // Its counts move.
			line += status.Detail
		} else if status.Paused {
			line += string(state.Paused)
		}
		current[status.Name] = line
		switch logged, known := l.phases[status.Name]; {
		case line == logged, !known && line == string(state.Active):
		case line == string(state.Active), status.State == state.Paused, status.State == state.Lingering,
			status.State == state.Removed && strings.HasPrefix(status.Detail, "taking"):
			l.logger.Info("rule "+string(status.State), "rule", status.Name, "detail", status.Detail)
		case status.State == state.Forbidden, status.State == state.Halted, status.State == state.Removed:
			l.logger.Error("rule "+string(status.State), "rule", status.Name, "error", kube.Truncate(status.Detail, MaxLogged))
		default:
			l.logger.Warn("rule "+string(status.State), "rule", status.Name, "error", kube.Truncate(status.Detail, MaxLogged))
		}
	}
	l.phases = current
}
