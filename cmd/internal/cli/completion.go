package cli

import (
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"
)

// completeGlobals offers the kubeconfig's contexts. It asks no cluster, which could hang the shell.
func completeGlobals(root *cobra.Command, g *globals) {
	offerNoFiles(root, "as", "as-group", "namespace", "instance", "state-namespace")
	_ = root.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
		if config, err := g.loading.Load(); err == nil {
			names = slices.Sorted(maps.Keys(config.Contexts))
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}) // The flag is there.
}

// offerNoFiles keeps the shell from completing these flags with file names.
func offerNoFiles(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions) // The flag is there.
	}
}

// refuseUnknownShells keeps `source <(tend completion csh)` from being handed a page of help.
func refuseUnknownShells(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"}) // It has just been added.
	completion.Args = cobra.ArbitraryArgs
	completion.RunE = func(*cobra.Command, []string) error {
		return errors.New("name a shell: bash, fish, powershell or zsh")
	}
}
