package expr

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// inPodSpecs turns paths within a Pod's spec into paths within a Pod, a workload or a CronJob.
func inPodSpecs(paths []string) (full []string) {
	for _, spec := range []string{"spec.", "spec.template.spec.", "spec.jobTemplate.spec.template.spec."} {
		for _, path := range paths {
			full = append(full, spec+path)
		}
	}
	return full
}

func inContainers(paths ...string) (full []string) {
	for _, path := range paths {
		full = append(full, "initContainers."+path, "containers."+path)
	}
	return full
}

var (
	commandPaths = inContainers("command", "args", "env.value")
	nameLike     = regexp.MustCompile(`[a-z0-9][a-z0-9.-]*`)
)

// commandWords lists what could be a name in the commands, arguments and environment of a workload's containers.
func commandWords(object map[string]any) []string {
	words := []string{}
	for _, path := range inPodSpecs(commandPaths) {
		for _, text := range textsAt(object, strings.Split(path, ".")...) {
			words = append(words, nameLike.FindAllString(text, -1)...)
		}
	}
	return words
}

// sourcePaths lead to the references by which containers get the data of each kind.
var sourcePaths = map[string][]string{
	"Secret":    append(inContainers("envFrom.secretRef", "env.valueFrom.secretKeyRef"), "volumes.secret", "volumes.projected.sources.secret"),
	"ConfigMap": append(inContainers("envFrom.configMapRef", "env.valueFrom.configMapKeyRef"), "volumes.configMap", "volumes.projected.sources.configMap"),
}

func sourceReads() []string { return slices.Concat(slices.Collect(maps.Values(sourcePaths))...) }

// configSources has KIND/NAME for each Secret and ConfigMap whose data a workload's containers get, and whether they start without it.
func configSources(object map[string]any) map[string]bool {
	optional := map[string]bool{}
	for kind, paths := range sourcePaths {
		for _, path := range inPodSpecs(paths) {
			for _, reference := range objectsAt(object, strings.Split(path, ".")...) {
				for _, name := range slices.Concat(textsAt(reference, "name"), textsAt(reference, "secretName")) {
					soFar, seen := optional[kind+"/"+name]
					optional[kind+"/"+name] = reference["optional"] == true && (soFar || !seen)
				}
			}
		}
	}
	return optional
}

// yieldReplicas gives an object's managedFields without tend's claim to spec.replicas. It gives nothing unless
// tend has that claim and someone applies the object on the server's side, which the claim would make fail.
func yieldReplicas(object map[string]any) ref.Val {
	entries := objectsAt(object, "metadata", "managedFields")
	applied, claimed := false, false
	var yielded []any
	for _, entry := range entries {
		applied = applied || entry["operation"] == "Apply" && entry["manager"] != "tend"
		if spec := mapAt(entry, "fieldsV1", "f:spec"); entry["manager"] == "tend" && spec["f:replicas"] != nil {
			fields := maps.Clone(mapAt(entry, "fieldsV1"))
			entry, spec, claimed = maps.Clone(entry), maps.Clone(spec), true
			delete(spec, "f:replicas")
			entry["fieldsV1"], fields["f:spec"] = fields, spec
			if len(spec) == 0 {
				delete(fields, "f:spec")
			}
		}
		yielded = append(yielded, entry)
	}
	if !applied || !claimed {
		return types.OptionalNone
	}
	return types.OptionalOf(types.DefaultTypeAdapter.NativeToValue(yielded))
}
