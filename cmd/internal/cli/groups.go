package cli

import (
	"slices"

	"github.com/spf13/cobra"
)

// tasks group the commands in --help. A test fails for a command that is in none.
var tasks = []struct {
	title    string
	commands []string
}{
	{"Look at a cluster:", []string{"scan", "explain", "eval"}},
	{"Write and review rules:", []string{"recipes", "validate", "test", "plan", "schema"}},
	{"Run the controller:", []string{"run", "status", "rbac", "release"}},
	{"Hold and undo:", []string{"pause", "resume", "approve", "history", "restore"}},
	{"Other:", []string{"completion", "help", "version"}},
}

func groupByTask(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	for _, task := range tasks {
		for _, cmd := range root.Commands() {
			if !slices.Contains(task.commands, cmd.Name()) {
				continue
			}
			cmd.GroupID = task.title
			if !root.ContainsGroup(task.title) {
				root.AddGroup(&cobra.Group{ID: task.title, Title: task.title})
			}
		}
	}
}
