package index

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubetend/tend/engine/internal/kube"
	"github.com/kubetend/tend/rules/expr"
)

// Reference names an object that others can refer to. Its kind is empty unless it is of the core group.
type Reference struct{ Kind, Namespace, Name string }

const (
	configMap      = "ConfigMap"
	secret         = "Secret"
	claim          = "PersistentVolumeClaim"
	serviceAccount = "ServiceAccount"
	service        = "Service"
	// claimSeries stands for a StatefulSet's claims from one template, at any ordinal.
	claimSeries = "series"
	anyKind     = ""
)

// ReferenceTo is the reference to an object that is in a namespace.
func ReferenceTo(key kube.Key) Reference {
	if key.Type.Group != "" {
		return Reference{anyKind, key.Namespace, key.Name}
	}
	return Reference{key.Type.Kind, key.Namespace, key.Name}
}

// RefersAcross reports whether objects of this type can refer to one in another namespace.
func RefersAcross(t *kube.Type) bool { return t.Kind == claim || isCustom(t.Group, t.Kind) }

func (r Reference) String() string { return r.Kind + "/" + r.Namespace + "/" + r.Name }

// values returns each form in which references may list r. A cluster-scoped user gives no namespace.
func (r Reference) values() []string {
	if r.Kind == grantees {
		return []string{r.String(), GranteesIn(Anyone).String()}
	}
	values := []string{r.String(), Reference{anyKind, r.Namespace, r.Name}.String(), Reference{anyKind, "", r.Name}.String()}
	if series, is := r.series(); is {
		values = append(values, Reference{claimSeries, r.Namespace, series}.String())
	}
	return values
}

// series is the name of a claim without its ordinal, if it has one.
func (r Reference) series() (string, bool) {
	stem := strings.TrimRight(r.Name, "0123456789")
	series, dashed := strings.CutSuffix(stem, "-")
	return series, r.Kind == claim && dashed && stem != r.Name
}

// A namePath leads to the name of an object of some kind.
type namePath struct {
	kind string
	path []string
}

func namePaths(kind string, dotted ...string) (paths []namePath) {
	for _, path := range dotted {
		paths = append(paths, namePath{kind, strings.Split(path, ".")})
	}
	return paths
}

func inContainers(kind, envSource, envFromSource string) (paths []namePath) {
	for _, list := range []string{"containers", "initContainers", "ephemeralContainers"} {
		paths = append(paths, namePaths(kind, list+".env.valueFrom."+envSource+".name", list+".envFrom."+envFromSource+".name")...)
	}
	return paths
}

var podSpecPaths = slices.Concat(
	inContainers(configMap, "configMapKeyRef", "configMapRef"),
	namePaths(configMap, "volumes.configMap.name", "volumes.projected.sources.configMap.name"),
	inContainers(secret, "secretKeyRef", "secretRef"),
	namePaths(secret, "imagePullSecrets.name", "volumes.secret.secretName", "volumes.projected.sources.secret.name",
		"volumes.azureFile.secretName", "volumes.csi.nodePublishSecretRef.name", "volumes.cephfs.secretRef.name",
		"volumes.cinder.secretRef.name", "volumes.flexVolume.secretRef.name", "volumes.iscsi.secretRef.name",
		"volumes.rbd.secretRef.name", "volumes.scaleIO.secretRef.name", "volumes.storageos.secretRef.name"),
	namePaths(claim, "volumes.persistentVolumeClaim.claimName"),
)

// otherPaths are the references of built-in kinds outside a pod spec.
var otherPaths = map[string][]namePath{
	"Ingress": slices.Concat(namePaths(secret, "spec.tls.secretName"),
		namePaths(service, "spec.defaultBackend.service.name", "spec.rules.http.paths.backend.service.name")),
	"StatefulSet":  namePaths(service, "spec.serviceName"),
	serviceAccount: namePaths(secret, "secrets.name", "imagePullSecrets.name"),
}

// podSpecsOf says where a kind may keep a pod spec. Custom workloads follow the built-in layouts.
func podSpecsOf(kind string) [][]string {
	if kind == "Pod" {
		return [][]string{{"spec"}}
	}
	return templatePaths
}

var templatePaths = [][]string{{"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}, {"template", "spec"}}

// UsesFields is what references reads of an object of type t.
func UsesFields(t *kube.Type) *expr.Fields {
	fields := &expr.Fields{}
	for _, at := range podSpecsOf(t.Kind) {
		spec := fields.At(at...)
		for _, reference := range podSpecPaths {
			spec.Add(reference.path...)
		}
		spec.Add("serviceAccountName")
		spec.Add("serviceAccount")
		spec.Add("volumes", "name")
		spec.Add("volumes", "ephemeral")
	}
	for _, reference := range otherPaths[t.Kind] {
		fields.Add(reference.path...)
	}
	fields.Add("spec", "volumeClaimTemplates", "metadata", "name")
	fields.Add("spec", "volumeClaimTemplates", "spec", "dataSource")
	fields.Add("spec", "volumeClaimTemplates", "spec", "dataSourceRef")
	if t.Kind == claim {
		fields.Add("spec", "dataSource")
		fields.Add("spec", "dataSourceRef")
	}
	if isCustom(t.Group, t.Kind) {
		fields.Add("spec")
	}
	return fields
}

// references lists what obj refers to.
func references(obj kube.Object) []string {
	found := referenceList{namespace: obj.Namespace()}
	kind := obj.Text("kind")
	for _, at := range podSpecsOf(kind) {
		spec := kube.Object(obj.Map(at...))
		if spec == nil {
			continue
		}
		found.follow(spec, podSpecPaths)
		found.add(serviceAccount, accountOf(spec))
		for _, volume := range spec.Objects("volumes") {
			if kind == "Pod" && volume.Map("ephemeral") != nil {
				found.add(claim, obj.Name()+"-"+volume.Text("name"))
			}
			found.clonedFrom(volume.Map("ephemeral", "volumeClaimTemplate"))
		}
	}
	found.follow(obj, otherPaths[kind])
	for _, template := range obj.Objects("spec", "volumeClaimTemplates") {
		found.add(claimSeries, template.Name()+"-"+obj.Name())
		found.clonedFrom(template)
	}
	if kind == claim {
		found.clonedFrom(obj)
	}
	for _, grantee := range Grantees(obj) {
		found.values = append(found.values, GranteesIn(grantee.Namespace).String())
		if home := obj.Namespace(); home != "" && home != grantee.Namespace {
			found.values = append(found.values, GranteesIn(home).String())
		}
	}
	if isCustom(groupOf(obj), kind) {
		found.mentions(obj.Field("spec"), nil)
	}
	return found.values
}

// referenceList collects the references of an object in one namespace.
type referenceList struct {
	namespace string
	values    []string
}

func (l *referenceList) add(kind, name string) { l.addIn(l.namespace, kind, name) }

func (l *referenceList) addIn(namespace, kind, name string) {
	l.values = append(l.values, Reference{kind, namespace, name}.String())
}

func (l *referenceList) follow(from map[string]any, paths []namePath) {
	for _, reference := range paths {
		walk(from, reference.path, func(name any) {
			if name, ok := name.(string); ok {
				l.add(reference.kind, name)
			}
		})
	}
}

func (l *referenceList) clonedFrom(claimTemplate kube.Object) {
	for _, source := range []string{"dataSource", "dataSourceRef"} {
		if claimTemplate.Text("spec", source, "kind") == claim {
			l.addIn(cmp.Or(claimTemplate.Text("spec", source, "namespace"), l.namespace), claim, claimTemplate.Text("spec", source, "name"))
		}
	}
}
