package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubetend/tend/engine"
	"github.com/kubetend/tend/rules"
	"github.com/kubetend/tend/rules/params"
	"github.com/kubetend/tend/rules/yamldoc"
)

// ruleFlags say where rules come from.
type ruleFlags struct {
	paths, configMaps, set []string
	selector               string
}

func (r *ruleFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&r.paths, "filename", "f", nil, "rules: a file, a folder or - (repeatable)")
	cmd.Flags().StringArrayVar(&r.configMaps, "configmap", nil, "rules: the ConfigMap NAMESPACE/NAME (repeatable)")
	cmd.Flags().StringVar(&r.selector, "configmap-selector", "", "rules: also the ConfigMaps of the state namespace with these labels")
	cmd.Flags().StringArrayVar(&r.set, "set", nil, "set a parameter of the rules: `NAME=VALUE` (repeatable)")
	offerNoFiles(cmd, "set")
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json") // The flag is there.
	offerNoFiles(cmd, "configmap")
	offerNoFiles(cmd, "configmap-selector")
}

func (r *ruleFlags) given() bool {
	return len(r.paths)+len(r.configMaps)+len(r.set) > 0 || r.selector != ""
}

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
	case len(r.paths)+len(r.configMaps) == 0 && r.selector == "":
		return origin, errors.New("no rules given: pass -f PATH or --configmap NAMESPACE/NAME")
	case len(r.paths) > 0 && len(r.configMaps) > 0:
		return origin, errors.New("pass -f or --configmap, not both")
	case len(r.set) > 0 && (len(r.configMaps) > 1 || origin.Selector != nil):
		return origin, errors.New("--set goes with one rule set: -f, or a single --configmap")
	}
	if origin.Settings, err = settingsOf(r.set); err != nil {
		return origin, err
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

func settingsOf(pairs []string) ([]rules.Source, error) {
	if len(pairs) == 0 {
		return nil, nil
	}
	values := &yaml.Node{Kind: yaml.MappingNode}
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("--set %q: want NAME=VALUE", pair)
		}
		yamldoc.Put(values, name, yamldoc.Text(value, values))
	}
	source, err := params.Settings("--set", values)
	return []rules.Source{source}, err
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
	set, err := rules.Load(slices.Concat(sources, origin.Settings))
	if err != nil {
		return nil, err
	}
	set.ConfigMaps = names
	if set.Team != nil {
		return set, g.enterTeam(set.Team)
	}
	return set, nil
}
