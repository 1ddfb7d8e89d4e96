{{/* The name of the instance and of its objects. */}}
{{- define "tend.name" -}}
  {{- $name := ternary .Release.Name (printf "%s-tend" .Release.Name) (contains "tend" .Release.Name) -}}
  {{- with .Values.nameOverride -}}
    {{- $name = ternary $.Release.Name (print $.Release.Name "-" .) (eq $.Release.Name .) -}}
  {{- end -}}
  {{- $name = .Values.fullnameOverride | default $name -}}
  {{- if or (gt (len $name) 53) (not (regexMatch "^[a-z][a-z0-9-]*$" $name)) -}}
    {{- fail (printf "the instance would be named %q: it must start with a letter, hold no dot and be at most 53 characters long; set fullnameOverride" $name) -}}
  {{- end -}}
  {{- $name -}}
{{- end -}}

{{/* Selects the controller's Pods and the hooks'. */}}
{{- define "tend.instanceLabels" -}}
app.kubernetes.io/name: {{ .Values.nameOverride | default "tend" | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "tend.controllerLabels" -}}
{{ include "tend.instanceLabels" . }}
app.kubernetes.io/component: controller
{{- end -}}

{{/*
An object's metadata, from a dict of: root; suffix, or a whole name; namespace,
where "" is none; labels; annotations; hook, the events of a Helm hook, and its weight.
*/}}
{{- define "tend.metadata" -}}
{{- $namespace := ternary .namespace .root.Release.Namespace (hasKey . "namespace") -}}
metadata:
  name: {{ .name | default (print (include "tend.name" .root) (.suffix | default "")) | quote }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "tend.instanceLabels" .root | nindent 4 }}
    app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
    app.kubernetes.io/managed-by: {{ .root.Release.Service }}
    {{- /* So that the Role in a covered Namespace does not hold that back. */}}
    kubetend.io/chart: tend
    {{- /* So that `tend restore` can tell the release's archive from one that a team has forged. */}}
    {{- if not $namespace }}
    kubetend.io/state-namespace: {{ quote .root.Release.Namespace }}
    {{- end }}
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  annotations:
    kubetend.io/ignore: "true"
    {{- /* Flux would take the ${...} of rules and dashboards for its own variables. */}}
    kustomize.toolkit.fluxcd.io/substitute: disabled
    {{- with .annotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    {{- if .hook }}
    helm.sh/hook: {{ .hook }}
    helm.sh/hook-weight: {{ .weight | default 0 | quote }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-succeeded,hook-failed
    {{- end }}
{{- end -}}

{{/* A Pod template's metadata, from a dict of root, component, and its own labels and annotations. */}}
{{- define "tend.podMetadata" -}}
metadata:
  labels:
    {{- $own := set (include "tend.instanceLabels" .root | fromYaml) "app.kubernetes.io/component" .component }}
    {{- merge $own (.labels | default dict) (.root.Values.podLabels | default dict) | toYaml | nindent 4 }}
  annotations:
    {{- merge (dict "kubetend.io/ignore" "true") (.annotations | default dict) (.root.Values.podAnnotations | default dict) | toYaml | nindent 4 }}
{{- end -}}

{{/* What the controller's Pods and the hooks' have in common. */}}
{{- define "tend.pod" -}}
enableServiceLinks: false
securityContext: {{ .Values.podSecurityContext | toJson }}
{{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "tend.image" -}}
  {{- $image := .Values.image -}}
  {{- if $image.digest -}}
    {{- print $image.repository "@" $image.digest -}}
  {{- else -}}
    {{- /* A values file gives a tag of digits as a float, which would print with an exponent. */ -}}
    {{- $tag := $image.tag | default .Chart.AppVersion -}}
    {{- print $image.repository ":" (kindIs "string" $tag | ternary $tag (int64 $tag)) -}}
  {{- end -}}
{{- end -}}

{{/* From a dict of root, and where they are not the controller's, name, image and more env. */}}
{{- define "tend.container" -}}
{{- $values := .root.Values -}}
name: {{ .name | default "tend" }}
image: {{ .image | default (include "tend.image" .root) | quote }}
imagePullPolicy: {{ $values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext: {{ $values.securityContext | toJson }}
resources: {{ $values.resources | toJson }}
{{- $env := concat ($values.env | default list) (.env | default list) | default list }}
{{- $limit := (($values.resources).limits).memory }}
{{- if and $limit (not (contains "\"name\":\"GOMEMLIMIT\"" (toJson $env))) }}
{{- $env = append $env (dict "name" "GOMEMLIMIT" "value" (include "tend.goMemoryLimit" $limit)) }}
{{- end }}
{{- with $env }}
env: {{ toJson . }}
{{- end }}
{{- end -}}

{{/* Nine tenths of a quantity, in bytes. The rest is for memory that Go does not count. */}}
{{- define "tend.goMemoryLimit" -}}
  {{- $units := dict "" 1 "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
  {{- $unit := regexFind "[A-Za-z]*$" (toString .) -}}
  {{- if not (hasKey $units $unit) }}{{ fail (printf "resources.limits.memory: %v is not a size such as 512Mi" .) }}{{ end -}}
  {{- mulf (trimSuffix $unit (toString .)) (get $units $unit) 0.9 | int64 | default "off" -}}
{{- end -}}

{{- define "tend.instanceArgs" -}}
- --instance={{ include "tend.name" . }}
- --state-namespace={{ .Release.Namespace }}
{{- end -}}
