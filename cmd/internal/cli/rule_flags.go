package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"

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
	found, err := readConfigMaps(cmd.Context(), g, origin)
	if err != nil {
		return nil, err
	}
	var names []types.NamespacedName
	for _, configMap := range found {
		name := types.NamespacedName{Namespace: configMap.Namespace, Name: configMap.Name}
		files, err := yamldoc.ConfigMapSources(name.String(), configMap.Data, maps.Keys(configMap.BinaryData))
		if err != nil {
			return nil, err
		}
		if len(files) == 0 {
			return nil, fmt.Errorf("no rules found: the ConfigMap %s has no key that ends in .yaml, .yml or .json", name)
		}
		sources, names = append(sources, files...), append(names, name)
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

func readConfigMaps(ctx context.Context, g *globals, origin engine.Origin) (found []corev1.ConfigMap, err error) {
	if len(origin.ConfigMaps) == 0 && origin.Selector == nil {
		return nil, nil
	}
	cluster, err := g.cluster()
	if err != nil {
		return nil, err
	}
	client, err := typedcore.NewForConfig(cluster.Config)
	if err != nil {
		return nil, err
	}
	for _, name := range origin.ConfigMaps {
		configMap, err := client.ConfigMaps(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
		if err != nil {
			return nil, fmt.Errorf("reading rules from %s: %w", name, err)
		}
		found = append(found, *configMap)
	}
	if origin.Selector == nil {
		return found, nil
	}
	selected, err := client.ConfigMaps(cluster.StateNamespace).List(ctx, metav1.ListOptions{LabelSelector: origin.Selector.String()})
	if err != nil {
		return nil, fmt.Errorf("reading rules from the ConfigMaps of %s: %w", cluster.StateNamespace, err)
	}
	return append(found, slices.DeleteFunc(selected.Items, func(c corev1.ConfigMap) bool {
		return slices.Contains(origin.ConfigMaps, types.NamespacedName{Namespace: c.Namespace, Name: c.Name})
	})...), nil
}
