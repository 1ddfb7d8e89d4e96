package cli

import "github.com/spf13/cobra"

// addCommands adds every command, under the task that --help lists it for.
func addCommands(root *cobra.Command, g *globals) {
	task := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	task("Look at a cluster:", newScanCommand(g), newExplainCommand(g), newEvalCommand(g))
	task("Write and review rules:", newRecipesCommand(), newValidateCommand(g), newTestCommand(), newPlanCommand(g), newSchemaCommand())
	task("Run the controller:", newRunCommand(g), newStatusCommand(g), newRBACCommand(g), newReleaseCommand(g))
	task("Hold and undo:", newPauseCommand(g), newResumeCommand(g), newApproveCommand(g), newHistoryCommand(g), newRestoreCommand(g))
	task("Other:", newVersionCommand())
	root.SetHelpCommandGroupID("Other:")
	root.SetCompletionCommandGroupID("Other:")
}
