package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubetend/tend/engine/sim"
)

func newExplainCommand(g *globals) *cobra.Command {
	var f inputFlags
	var output outputFormat
	cmd := &cobra.Command{
		Use:   "explain TYPE/NAME",
		Short: "Say what holds a deletion, or why each rule does or does not act on an object",
		Long: `For one object and each rule of its type, say whether it matches, which clause
decided with which values, and what happens next if nothing else changes.

An object that is being deleted needs no rules. It names each finalizer and who
added it, and for a Namespace what is left in it.

The name is looked for in every namespace. TYPE/NAMESPACE/NAME picks one; so does
-n, which also confines the rules' look-ups to it. It needs read access only.`,
		Example: `  tend explain namespace/old-preview
  tend explain job/build-1 -f rules.yaml -n ci
  tend explain pvc/shop/data -f rules.yaml --objects cluster.yaml`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 2 {
				return errors.New("name one object, as in `tend explain job/build-1 -f rules.yaml`")
			}
			var input sim.Input
			var err error
			if f.rules.given() {
				input, err = f.input(cmd, g)
			} else {
				input, err = f.withInstance(cmd, g, nil)
			}
			// What holds a deletion can be told without an instance.
			undecided := err
			if err != nil && !errors.Is(err, errSeveralInstances) {
				return err
			}
			input.Named = cmd.Flags().Changed("instance") || cmd.Flags().Changed("state-namespace")
			progress := newProgressLine(cmd.ErrOrStderr())
			input.Progress = progress.show
			explanation, err := sim.Explain(cmd.Context(), input, strings.Join(args, "/"))
			progress.clear()
			if err != nil {
				return err
			}
			if input.Rules == nil && !explanation.Deleting {
				if undecided != nil {
					return undecided
				}
				return fmt.Errorf("%s is not being deleted, and no rules given: pass -f PATH or --configmap NAMESPACE/NAME", explanation.Object)
			}
			return printExplanation(cmd, output, explanation, input)
		},
	}
	f.register(cmd)
	output.register(cmd)
	return cmd
}

func printExplanation(cmd *cobra.Command, output outputFormat, e *sim.Explanation, input sim.Input) error {
	printProblems(cmd.ErrOrStderr(), "warning", e.Warnings)
	printProblems(cmd.ErrOrStderr(), "error", e.Errors)
	err := output.print(cmd, e, func(r *report) { r.explanation(e, input.Now, input.Rules != nil) })
	if err == nil && (len(e.Errors) > 0 || slices.ContainsFunc(e.Verdicts, func(v sim.Verdict) bool { return len(v.Errors) > 0 })) {
		return exitStatus(1)
	}
	return err
}

func (r *report) explanation(e *sim.Explanation, now time.Time, withRules bool) {
	heading := e.Object
	if e.Deleting {
		heading += ", being deleted,"
	}
	r.Line("%s at %s", heading, now.Format(time.RFC3339))
	if e.Deletion != nil {
		r.Line("")
		r.deletion(e.Deletion, now)
	}
	for _, verdict := range e.Verdicts {
		r.Line("")
		r.verdict(verdict, e.Object, now)
	}
	switch {
	case len(e.Verdicts) == 0 && withRules:
		r.Line("")
		r.Line("No rule is for its type.")
	case len(e.OtherRules) > 0:
		r.Line("")
		r.Line("For other types: %s", strings.Join(e.OtherRules, ", "))
	}
	for _, parent := range e.Parents {
		r.Line("It is applied for %s. Explain that object to see whether it is pruned or held.", parent)
	}
}

func (r *report) verdict(v sim.Verdict, object string, now time.Time) {
	r.Line("%s: %s", cmp.Or(v.Rule, "(a removed rule)"), standing(v))
	for _, line := range v.Trace {
		if !saidBelow(v, line) {
			r.Line("  %s", line)
		}
	}
	if v.Step != "" && !slices.ContainsFunc(slices.Concat(v.Trace, v.Errors), func(line string) bool { return strings.Contains(line, v.Step) }) {
		r.Line("  held at: %s", v.Step)
	}
	if v.Reported != "" && v.Reported != v.Step {
		r.Line("  the running instance reports: %s", v.Reported)
	}
	for _, message := range v.Warnings {
		r.Line("  warning: %s", message)
	}
	for _, message := range v.Errors {
		r.Line("  error: %s", message)
	}
	describe := func(change sim.Change) string {
		what := actionLabel(change)
		if change.Object() != object {
			what += " " + change.Object()
		}
		return what + " " + relativeTo(now, change.At)
	}
	for _, held := range v.Held {
		r.Line("  held: %s: %s", describe(held), held.Reason)
	}
	for _, change := range v.Changes {
		what := describe(change)
		// The lines above say why it is deleted.
		if !removes(change) {
			what += ": " + change.Reason
		}
		r.Line("  next: %s", what)
		for _, kept := range change.Volumes {
			r.Line("    keeps the volume %s of %s until %s", kept.Name, kept.Claim, kept.Until.Format(time.RFC3339))
		}
	}
	if len(v.Changes) == 0 {
		r.Line("  next: nothing is scheduled")
	}
	if v.Limited && slices.ContainsFunc(v.Changes, removes) {
		r.Line("  limit: other objects that are due may delay or halt this; `tend plan --until` counts them")
	}
}

// saidBelow reports whether a line of the trace is one of the verdict's errors or holds, or a change that is listed with its reason.
func saidBelow(v sim.Verdict, line string) bool {
	return slices.ContainsFunc(v.Errors, func(message string) bool { return strings.HasSuffix(line, message) }) ||
		slices.ContainsFunc(v.Held, func(held sim.Change) bool { return line == held.Action+": "+held.Reason }) ||
		slices.ContainsFunc(v.Changes, func(change sim.Change) bool {
			return !removes(change) && line == change.Action+" "+change.Object()+": "+change.Reason
		})
}

func standing(v sim.Verdict) string {
	switch {
	case v.Stuck:
		return "cleanup is stuck"
	case v.Step != "":
		return "cleaning up"
	case len(v.Errors) > 0:
		return "fails"
	case v.Matched:
		return "matches"
	case v.Preempted:
		return "is not reached, since an earlier rule deletes the object"
	}
	return "does not match"
}

func removes(change sim.Change) bool { return change.Action == "delete" || change.Action == "evict" }
