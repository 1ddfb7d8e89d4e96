package expr

import (
	"regexp"
	"slices"
	"strings"
)

// The marks by which a tool knows its own objects. A domain stands for its subdomains too.
var (
	managerKeys = []string{
		"app.kubernetes.io/managed-by", "app.kubernetes.io/instance", "managed-by", "heritage",
		"addonmanager.kubernetes.io/mode", "applyset.kubernetes.io/part-of", "config.k8s.io/owning-inventory", "olm.owner", "olm.managed",
	}
	managerDomains = []string{
		"argocd.argoproj.io", "fluxcd.io", "helm.sh", "k14s.io", "objectset.rio.cattle.io", "configmanagement.gke.io", "configsync.gke.io",
		"operators.coreos.com", "operator-sdk", "pulumi.com", "spinnaker.io", "tanka.dev", "werf.io", "kluctl.io", "timoni.sh", "karmada.io",
		"open-cluster-management.io",
	}
	// managerPrograms start the names of the field managers of tools that may leave no other mark.
	managerPrograms = regexp.MustCompile(`(?i)^(argocd|kustomize-controller|helm-controller|terraform|opentofu|pulumi|crossplane)`)
)

// managed reports whether an owner, an operator, Helm or a GitOps tool would put an object back. It errs toward true.
func managed(object map[string]any) bool {
	if len(objectsAt(object, "metadata", "ownerReferences")) > 0 {
		return true
	}
	for _, section := range sections {
		for key, value := range mapAt(object, "metadata", section) {
			// Tekton stamps whatever it runs, and makes none of it again.
			if value != "tekton-pipelines" && (slices.Contains(managerKeys, key) || inDomains(key, managerDomains) || ofRule(key)) {
				return true
			}
		}
	}
	return slices.ContainsFunc(objectsAt(object, "metadata", "managedFields"), func(entry map[string]any) bool {
		manager, _ := entry["manager"].(string)
		return managerPrograms.MatchString(manager)
	})
}

// ofRule matches the labels of what a rule of tend has applied or generated. That would come back without its data.
func ofRule(key string) bool {
	return strings.HasSuffix(key, ".kubetend.io/made-by") || key == "kubetend.io/generated-for"
}

func inDomains(key string, domains []string) bool {
	domain, _, qualified := strings.Cut(key, "/")
	return qualified && slices.ContainsFunc(domains, func(known string) bool {
		sub, within := strings.CutSuffix(domain, known)
		return within && (sub == "" || strings.HasSuffix(sub, "."))
	})
}

// These say nothing of who needs an object. Other keys of Kubernetes' domains do, as that of a leader's lock.
var (
	bookkeepingDomains = []string{
		"kubetend.io", "velero.io", "kubectl.kubernetes.io", "pv.kubernetes.io",
		"volume.kubernetes.io", "volume.beta.kubernetes.io", "volume.alpha.kubernetes.io",
	}
	bookkeepingKeys = []string{
		"app.kubernetes.io/name", "app.kubernetes.io/component", "app.kubernetes.io/version", "kubernetes.io/metadata.name",
		"kubernetes.io/description", "kubernetes.io/change-cause", "kubernetes.io/pvc-protection", "kubernetes.io/pv-protection",
	}
)

// Bookkeeping reports whether Kubernetes, kubectl, Velero or tend writes a key for its own ends.
func Bookkeeping(key string) bool {
	return inDomains(key, bookkeepingDomains) || slices.Contains(bookkeepingKeys, key)
}

// toolKeys lists the labels, annotations and finalizers by which some tool may find or claim an object.
func toolKeys(object map[string]any) []string {
	keys := []string{}
	for _, section := range sections {
		for key := range mapAt(object, "metadata", section) {
			domain, _, qualified := strings.Cut(key, "/")
			if qualified && (section == "labels" || strings.Contains(domain, ".")) {
				keys = append(keys, key)
			}
		}
	}
	keys = append(keys, textsAt(object, "metadata", "finalizers")...)
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), Bookkeeping)
}
