package rules

import (
	"slices"
	"strings"
)

// Builtin is a type that Kubernetes itself serves, and that can be listed and watched.
type Builtin struct {
	// Resource has the version that servers usually prefer.
	Resource
	Kind       string
	ShortNames []string
	// Status and Scale are subresources. Conditions is set if the type stores status.conditions.
	Namespaced, Status, Scale, Conditions bool
}

type trait int

const (
	namespaced trait = 1 << iota
	hasStatus
	hasScale
	hasConditions

	clusterWide = trait(0)
	conditioned = hasStatus | hasConditions
)

func builtin(apiVersion, plural, kind string, traits trait, shortNames ...string) Builtin {
	group, version, grouped := strings.Cut(apiVersion, "/")
	if !grouped {
		group, version = "", group
	}
	return Builtin{
		Resource: Resource{Group: group, Version: version, Resource: plural}, Kind: kind, ShortNames: shortNames,
		Namespaced: traits&namespaced != 0, Status: traits&hasStatus != 0,
		Scale: traits&hasScale != 0, Conditions: traits&hasConditions != 0,
	}
}

// builtins has the core group first, so that "events" means its Events.
var builtins = []Builtin{
	builtin("v1", "configmaps", "ConfigMap", namespaced, "cm"),
	builtin("v1", "endpoints", "Endpoints", namespaced, "ep"),
	builtin("v1", "events", "Event", namespaced, "ev"),
	builtin("v1", "limitranges", "LimitRange", namespaced, "limits"),
	builtin("v1", "namespaces", "Namespace", conditioned, "ns"),
	builtin("v1", "nodes", "Node", conditioned, "no"),
	builtin("v1", "persistentvolumeclaims", "PersistentVolumeClaim", namespaced|conditioned, "pvc"),
	builtin("v1", "persistentvolumes", "PersistentVolume", hasStatus, "pv"),
	builtin("v1", "pods", "Pod", namespaced|conditioned, "po"),
	builtin("v1", "podtemplates", "PodTemplate", namespaced),
	builtin("v1", "replicationcontrollers", "ReplicationController", namespaced|conditioned|hasScale, "rc"),
	builtin("v1", "resourcequotas", "ResourceQuota", namespaced|hasStatus, "quota"),
	builtin("v1", "secrets", "Secret", namespaced),
	builtin("v1", "serviceaccounts", "ServiceAccount", namespaced, "sa"),
	builtin("v1", "services", "Service", namespaced|conditioned, "svc"),
	builtin("admissionregistration.k8s.io/v1", "mutatingadmissionpolicies", "MutatingAdmissionPolicy", clusterWide),
	builtin("admissionregistration.k8s.io/v1", "mutatingadmissionpolicybindings", "MutatingAdmissionPolicyBinding", clusterWide),
	builtin("admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations", "MutatingWebhookConfiguration", clusterWide),
	builtin("admissionregistration.k8s.io/v1", "validatingadmissionpolicies", "ValidatingAdmissionPolicy", conditioned),
	builtin("admissionregistration.k8s.io/v1", "validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding", clusterWide),
	builtin("admissionregistration.k8s.io/v1", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration", clusterWide),
	builtin("apiextensions.k8s.io/v1", "customresourcedefinitions", "CustomResourceDefinition", conditioned, "crd", "crds"),
	builtin("apiregistration.k8s.io/v1", "apiservices", "APIService", conditioned),
	builtin("apps/v1", "controllerrevisions", "ControllerRevision", namespaced),
	builtin("apps/v1", "daemonsets", "DaemonSet", namespaced|conditioned, "ds"),
	builtin("apps/v1", "deployments", "Deployment", namespaced|conditioned|hasScale, "deploy"),
	builtin("apps/v1", "replicasets", "ReplicaSet", namespaced|conditioned|hasScale, "rs"),
	builtin("apps/v1", "statefulsets", "StatefulSet", namespaced|conditioned|hasScale, "sts"),
	builtin("autoscaling/v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler", namespaced|conditioned, "hpa"),
	builtin("batch/v1", "cronjobs", "CronJob", namespaced|hasStatus, "cj"),
	builtin("batch/v1", "jobs", "Job", namespaced|conditioned),
	builtin("certificates.k8s.io/v1", "certificatesigningrequests", "CertificateSigningRequest", conditioned, "csr"),
	builtin("certificates.k8s.io/v1", "clustertrustbundles", "ClusterTrustBundle", clusterWide),
	builtin("certificates.k8s.io/v1", "podcertificaterequests", "PodCertificateRequest", namespaced|conditioned),
	builtin("coordination.k8s.io/v1", "leases", "Lease", namespaced),
	builtin("discovery.k8s.io/v1", "endpointslices", "EndpointSlice", namespaced),
	builtin("events.k8s.io/v1", "events", "Event", namespaced, "ev"),
	builtin("flowcontrol.apiserver.k8s.io/v1", "flowschemas", "FlowSchema", conditioned),
	builtin("flowcontrol.apiserver.k8s.io/v1", "prioritylevelconfigurations", "PriorityLevelConfiguration", conditioned),
	builtin("networking.k8s.io/v1", "ingressclasses", "IngressClass", clusterWide),
	builtin("networking.k8s.io/v1", "ingresses", "Ingress", namespaced|hasStatus, "ing"),
	builtin("networking.k8s.io/v1", "ipaddresses", "IPAddress", clusterWide, "ip"),
	builtin("networking.k8s.io/v1", "networkpolicies", "NetworkPolicy", namespaced, "netpol"),
	builtin("networking.k8s.io/v1", "servicecidrs", "ServiceCIDR", conditioned),
	builtin("node.k8s.io/v1", "runtimeclasses", "RuntimeClass", clusterWide),
	builtin("policy/v1", "poddisruptionbudgets", "PodDisruptionBudget", namespaced|conditioned, "pdb"),
	builtin("rbac.authorization.k8s.io/v1", "clusterrolebindings", "ClusterRoleBinding", clusterWide),
	builtin("rbac.authorization.k8s.io/v1", "clusterroles", "ClusterRole", clusterWide),
	builtin("rbac.authorization.k8s.io/v1", "rolebindings", "RoleBinding", namespaced),
	builtin("rbac.authorization.k8s.io/v1", "roles", "Role", namespaced),
	builtin("resource.k8s.io/v1", "deviceclasses", "DeviceClass", clusterWide),
	builtin("resource.k8s.io/v1", "devicetaintrules", "DeviceTaintRule", conditioned),
	builtin("resource.k8s.io/v1", "resourceclaims", "ResourceClaim", namespaced|hasStatus),
	builtin("resource.k8s.io/v1", "resourceclaimtemplates", "ResourceClaimTemplate", namespaced),
	builtin("resource.k8s.io/v1", "resourceslices", "ResourceSlice", clusterWide),
	builtin("scheduling.k8s.io/v1", "priorityclasses", "PriorityClass", clusterWide, "pc"),
	builtin("storage.k8s.io/v1", "csidrivers", "CSIDriver", clusterWide),
	builtin("storage.k8s.io/v1", "csinodes", "CSINode", clusterWide),
	builtin("storage.k8s.io/v1", "csistoragecapacities", "CSIStorageCapacity", namespaced),
	builtin("storage.k8s.io/v1", "storageclasses", "StorageClass", clusterWide, "sc"),
	builtin("storage.k8s.io/v1", "volumeattachments", "VolumeAttachment", hasStatus),
	builtin("storage.k8s.io/v1", "volumeattributesclasses", "VolumeAttributesClass", clusterWide, "vac"),
	builtin("storagemigration.k8s.io/v1", "storageversionmigrations", "StorageVersionMigration", conditioned),
}

// Builtins lists the built-in types that the loader knows without a cluster.
func Builtins() []Builtin { return slices.Clone(builtins) }

// FindBuiltin finds a built-in type by group and plural.
func FindBuiltin(group, resource string) (Builtin, bool) {
	return findBuiltin(func(b *Builtin) bool { return b.Resource.Resource == resource && b.Group == group })
}

// FindBuiltinKind finds a built-in type by group and kind.
func FindBuiltinKind(group, kind string) (Builtin, bool) {
	return findBuiltin(func(b *Builtin) bool { return b.Kind == kind && b.Group == group })
}

func findBuiltin(wanted func(*Builtin) bool) (Builtin, bool) {
	for i := range builtins {
		if wanted(&builtins[i]) {
			return builtins[i], true
		}
	}
	return Builtin{}, false
}

func isBuiltinGroup(group string) bool {
	_, found := findBuiltin(func(b *Builtin) bool { return b.Group == group })
	return found
}

// Spellings are the names, in lower case, that kubectl takes for this type.
func (b *Builtin) Spellings() []string {
	return append([]string{b.Resource.Resource, strings.ToLower(b.Kind)}, b.ShortNames...)
}

func (b *Builtin) spelled(name string) bool {
	return slices.Contains(b.Spellings(), strings.ToLower(name))
}

// DecidesOnClaims reports whether removing an object of a type may take a claim or its volume along. Operators own claims as StatefulSets do.
func DecidesOnClaims(group, resource string) bool {
	_, builtin := FindBuiltin(group, resource)
	return !builtin || group == "apps" && resource == "statefulsets" || group == "" && resource == "persistentvolumes"
}
