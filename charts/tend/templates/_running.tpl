{{/* What an upgrade learns from the cluster. Only Helm itself can look; elsewhere these give nothing. */}}

{{/* Under a new name, tend would not find the record of its finalizers. */}}
{{- define "tend.refuseRename" -}}
  {{- $name := include "tend.name" . -}}
  {{- if and .Release.IsUpgrade (not (lookup "v1" "ConfigMap" .Release.Namespace (print $name "-state"))) -}}
    {{- range (lookup "apps/v1" "Deployment" .Release.Namespace "").items -}}
      {{- $chart := dig "metadata" "annotations" "kubetend.io/chart" "tend" . -}}
      {{- if and (eq $chart $.Chart.Name) (eq (dig "metadata" "labels" "app.kubernetes.io/instance" "" .) $.Release.Name) -}}
        {{- $state := lookup "v1" "ConfigMap" $.Release.Namespace (print .metadata.name "-state") -}}
        {{- if (dig "data" "state.json" "{}" $state | fromJson).finalizers -}}
          {{- fail (printf "the instance %s holds finalizers, which would be stranded under the name %s: keep the name, or uninstall and install again" .metadata.name $name) -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/*
The name of the role, and of its binding, in a namespace or with "" in the cluster. From a list of the root and that.
Where a release in another namespace has the instance's name already, the release's namespace is added.
*/}}
{{- define "tend.roleName" -}}
  {{- $root := first . -}}
  {{- $name := include "tend.name" $root -}}
  {{- $own := print $name "." $root.Release.Namespace -}}
  {{- $kind := ternary "ClusterRole" "Role" (empty (last .)) -}}
  {{- $holder := lookup "rbac.authorization.k8s.io/v1" $kind (last .) $name | dig "metadata" "annotations" "meta.helm.sh/release-namespace" $root.Release.Namespace -}}
  {{- if or (ne $holder $root.Release.Namespace) (lookup "rbac.authorization.k8s.io/v1" $kind (last .) $own) }}{{ $own }}{{ else }}{{ $name }}{{ end -}}
{{- end -}}

{{/* The arguments of the controller that this upgrade replaces, one on each line. */}}
{{- define "tend.runningArgs" -}}
  {{- if .Release.IsUpgrade -}}
    {{- range dig "spec" "template" "spec" "containers" list (lookup "apps/v1" "Deployment" .Release.Namespace (include "tend.name" .)) -}}
      {{- if eq .name "tend" }}{{ join "\n" .args }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* Not empty under Helm and Flux. Elsewhere, a lookup gives not even an empty list. */}}
{{- define "tend.seesCluster" -}}
  {{- if lookup "apps/v1" "Deployment" .Release.Namespace "" }}true{{ end -}}
{{- end -}}

{{/* The image that this upgrade replaces with another, if it is one that has `release --lend-image`. */}}
{{- define "tend.replacedImage" -}}
  {{- $running := lookup "apps/v1" "Deployment" .Release.Namespace (include "tend.name" .) -}}
  {{- if semverCompare ">=0.3.0-0" (dig "metadata" "labels" "app.kubernetes.io/version" "0.0.0" $running) -}}
    {{- range $running.spec.template.spec.containers -}}
      {{- if and (eq .name "tend") (ne .image (include "tend.image" $)) }}{{ .image }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
