// Package cli is tend's command line: one file for each command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubeconfigs with the oidc auth provider
	"k8s.io/klog/v2"

	"github.com/kubetend/tend/cmd/internal/printers"
)

// exitStatus ends the process with that status and no message.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// Main runs the command line, whose first word is the program, and returns the exit status.
func Main(ctx context.Context, args []string) int {
	// What matters in the client libraries' logs reaches us as errors.
	klog.SetLogger(logr.Discard())
	program, args := filepath.Base(args[0]), args[1:]
	if strings.HasPrefix(program, "kubectl_complete-") {
		// kubectl asks the program of this name to complete a plugin's arguments.
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root := NewRoot(program)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	for line := range strings.SplitSeq(strings.TrimRight(err.Error(), "\n"), "\n") {
		fmt.Fprintln(os.Stderr, printers.Printable(line))
	}
	return 1
}

// NewRoot returns the command tree of the program with this file name.
func NewRoot(program string) *cobra.Command {
	root := &cobra.Command{
		Use:   "tend",
		Short: "Finalizers, cleanup, expiry and conditions for any Kubernetes type, from a rules file",
		Example: `  tend scan
  tend recipes finished-jobs > rules.yaml
  tend plan -f rules.yaml --until 7d
  tend run -f rules.yaml --dry-run`,
		SilenceUsage:  true,
		SilenceErrors: true,
		Version:       versionLine(),
	}
	// --version is the version command by another name. Cobra's own flag would take -v too.
	root.SetVersionTemplate("{{.Version}}\n")
	root.Flags().Bool("version", false, "")
	root.Flags().Lookup("version").Hidden = true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if unknown, is := errors.AsType[*pflag.NotExistError](err); is && slices.Contains([]string{"A", "all-namespaces"}, unknown.GetSpecifiedName()) {
			return fmt.Errorf("%w; without -n, every namespace is covered", err)
		}
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	g := newGlobals(root.PersistentFlags())
	addCommands(root, g)
	if strings.HasPrefix(program, "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl tend"}
		for _, cmd := range append(root.Commands(), root) {
			cmd.Example = exampleCall.ReplaceAllString(cmd.Example, "${1}kubectl tend ")
		}
	}
	completeGlobals(root, g)
	refuseUnknownShells(root)
	return root
}

var exampleCall = regexp.MustCompile(`(?m)(^  |\| )tend `)
