package controller

import (
	"slices"

	"github.com/kubetend/tend/engine/internal/bind"
)

// logFindings logs what schemas say against the next program's rules, and did not say against those of old, which may be nil.
func (c *Controller) logFindings(old, next *bind.Program) {
	var known bind.Findings
	if old != nil {
		known = old.Findings()
	}
	for _, d := range next.Findings().Errors {
		if !slices.Contains(known.Errors, d) {
			c.options.Logger.Error("impossible comparison", "rule", d.Rule, "position", d.Position.String(), "error", d.Message)
		}
	}
	for _, d := range next.Findings().Warnings {
		if !slices.Contains(known.Warnings, d) {
			c.options.Logger.Warn("warning", "rule", d.Rule, "position", d.Position.String(), "error", d.Message)
		}
	}
}
