package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetend/tend/engine"
	"github.com/kubetend/tend/engine/sim"
	"github.com/kubetend/tend/rules"
)

// inputFlags say which rules, objects and time plan and explain work from.
type inputFlags struct {
	rules ruleFlags
	objectFlags
}

// objectFlags say which objects and time a command works from.
type objectFlags struct {
	objects []string
	now     string
}

func (f *inputFlags) register(cmd *cobra.Command) {
	f.rules.register(cmd)
	f.objectFlags.register(cmd)
}

func (f *objectFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.objects, "objects", nil, "objects to use instead of a cluster: a file, a folder or - (repeatable)")
	cmd.Flags().StringVar(&f.now, "now", "", "set the clock to this RFC 3339 time")
	_ = cmd.MarkFlagFilename("objects", "yaml", "yml", "json") // The flag is there.
	offerNoFiles(cmd, "now")
}

func (f *inputFlags) input(cmd *cobra.Command, g *globals) (in sim.Input, err error) {
	if slices.Contains(f.objects, "-") && slices.Contains(f.rules.paths, "-") {
		return in, errors.New("standard input can hold the rules or the objects, not both")
	}
	var set *rules.Set
	if f.rules.given() || len(f.objects) > 0 {
		if set, err = f.rules.load(cmd, g); err != nil {
			return in, err
		}
	}
	in, err = f.withInstance(cmd, g, set)
	if in.Rules == nil && (err == nil || in.Cluster.Config == nil) {
		_, err = f.rules.origin(cmd)
	}
	return in, err
}

// withInstance finds the instance whose timers and halts count. With no rules given, it takes those of that instance, if it can.
func (f *inputFlags) withInstance(cmd *cobra.Command, g *globals, set *rules.Set) (sim.Input, error) {
	in, err := f.objectFlags.input(cmd, g)
	in.Rules = set
	if err != nil || len(f.objects) > 0 {
		return in, err
	}
	in.Cluster, err = g.findInstance(cmd)
	switch {
	case set != nil: // These need no instance.
		return in, nil
	case err != nil:
		return in, err
	}
	in.Rules, err = engine.RulesInForce(cmd.Context(), in.Cluster)
	return in, err
}

func (f *objectFlags) input(cmd *cobra.Command, g *globals) (in sim.Input, err error) {
	in = sim.Input{
		Objects: f.objects, Stdin: cmd.InOrStdin(), Now: time.Now().UTC().Truncate(time.Second),
		Cluster: engine.Cluster{Instance: g.instance, StateNamespace: g.stateNamespace, Namespaces: g.namespaces},
	}
	if cmd.Flags().Changed("now") {
		var ok bool
		in.Now, ok = parseTime(f.now)
		if !ok {
			return in, fmt.Errorf("--now %q: want a time such as 2026-01-31T09:00:00Z, or a date", f.now)
		}
	}
	if len(f.objects) == 0 {
		if in.Cluster, err = g.cluster(); err != nil {
			return in, fmt.Errorf("%w; or pass --objects to do without a cluster", err)
		}
	}
	return in, nil
}

// parseTime takes RFC 3339, or a date as midnight UTC.
func parseTime(text string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed.UTC(), true
		}
	}
	return time.Time{}, false
}
