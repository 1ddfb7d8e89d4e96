package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/engine"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/yamldoc"
)

// ruleFlags say where rules come from.
type ruleFlags struct {
	paths, configMaps []string
	selector          string
}

func (r *ruleFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&r.paths, "filename", "f", nil, "rules: a file, a folder or - (repeatable)")
	cmd.Flags().StringArrayVar(&r.configMaps, "configmap", nil, "rules: the ConfigMap NAMESPACE/NAME (repeatable)")
	cmd.Flags().StringVar(&r.selector, "configmap-selector", "", "rules: also the ConfigMaps of the state namespace with these labels")
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json") // The flag is there.
	offerNoFiles(cmd, "configmap")
	offerNoFiles(cmd, "configmap-selector")
}

func (r *ruleFlags) given() bool { return len(r.paths)+len(r.configMaps) > 0 || r.selector != "" }

func (r *ruleFlags) origin(cmd *cobra.Command) (origin engine.Origin, err error) {
	origin = engine.Origin{Paths: r.paths, Stdin: cmd.InOrStdin()}
	if cmd.Flags().Changed("configmap-selector") {
		if origin.Selector, err = labels.Parse(r.selector); err != nil {
			return origin, fmt.Errorf("--configmap-selector: %w", err)
		}
		if origin.Selector.Matches(labels.Set{}) {
			return origin, fmt.Errorf("--configmap-selector %q would match ConfigMaps with no labels, such as tend's own state: require a label", r.selector)
		}
	}
	switch {
	case !r.given():
		return origin, errors.New("no rules given: pass -f PATH or --configmap NAMESPACE/NAME")
	case len(r.paths) > 0 && len(r.configMaps) > 0:
		return origin, errors.New("pass -f or --configmap, not both")
	}
	for _, text := range r.configMaps {
		var name types.NamespacedName
		name.Namespace, name.Name, _ = strings.Cut(text, "/")
		if name.Namespace == "" || name.Name == "" {
			return origin, fmt.Errorf("--configmap %s: want NAMESPACE/NAME", text)
		}
		if !slices.Contains(origin.ConfigMaps, name) {
			origin.ConfigMaps = append(origin.ConfigMaps, name)
		}
	}
	return origin, nil
}

// load reads all rules as one set: only a running controller has last good rules to go on with.
func (r *ruleFlags) load(cmd *cobra.Command, g *globals) (*rules.Set, error) {
	origin, err := r.origin(cmd)
	if err != nil {
		return nil, err
	}
	sources, err := yamldoc.ReadPaths(origin.Paths, origin.Stdin)
	if err != nil {
		return nil, err
	}
	var names []types.NamespacedName
	if len(origin.ConfigMaps) > 0 || origin.Selector != nil {
		cluster, err := g.cluster()
		if err != nil {
			return nil, err
		}
		var files []rules.Source
		if files, names, err = engine.ReadConfigMaps(cmd.Context(), cluster, origin); err != nil {
			return nil, err
		}
		sources = append(sources, files...)
	}
	if len(sources) == 0 && origin.Selector != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: no ConfigMap of the state namespace matches %s\n", origin.Selector) //nolint:errcheck // It is only a warning.
		return &rules.Set{}, nil
	}
	set, err := rules.Load(sources)
	if err == nil {
		set.ConfigMaps = names
	}
	return set, err
}
