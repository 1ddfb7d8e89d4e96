package cli

import "testing"

func TestEveryCommandIsListedUnderATask(t *testing.T) {
	root := NewRoot("tend")
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		if cmd.GroupID == "" {
			t.Errorf("add %s to the tasks in commands.go", cmd.Name())
		}
	}
}
