{{/*
The name of the instance and of its objects. No value overrides it: under a new
name, tend would not find the record of its finalizers.
*/}}
{{- define "tend.name" -}}
  {{- $name := ternary .Release.Name (printf "%s-tend" .Release.Name) (contains "tend" .Release.Name) -}}
  {{- if or (gt (len $name) 53) (not (regexMatch "^[a-z][a-z0-9-]*$" $name)) -}}
    {{- fail (printf "the release name makes the instance %q: it must start with a letter, hold no dot and be at most 53 characters long" $name) -}}
  {{- end -}}
  {{- $name -}}
{{- end -}}

{{/* Selects the controller's Pods and the hooks'. */}}
{{- define "tend.instanceLabels" -}}
app.kubernetes.io/name: tend
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "tend.controllerLabels" -}}
{{ include "tend.instanceLabels" . }}
app.kubernetes.io/component: controller
{{- end -}}

{{/*
An object's metadata, from a dict of: root; suffix, or a whole name; namespace,
where "" is none; labels; hook, the events of a Helm hook, and its weight.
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
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  annotations:
    kubetend.io/ignore: "true"
    {{- if .hook }}
    helm.sh/hook: {{ .hook }}
    helm.sh/hook-weight: {{ .weight | default 0 | quote }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-succeeded,hook-failed
    {{- end }}
{{- end -}}

{{/* A Pod template's metadata, from a dict of root and component. */}}
{{- define "tend.podMetadata" -}}
metadata:
  labels:
    {{- $own := set (include "tend.instanceLabels" .root | fromYaml) "app.kubernetes.io/component" .component }}
    {{- merge $own (.root.Values.podLabels | default dict) | toYaml | nindent 4 }}
  annotations:
    {{- merge (dict "kubetend.io/ignore" "true") (.root.Values.podAnnotations | default dict) | toYaml | nindent 4 }}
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

{{- define "tend.container" -}}
{{- $image := .Values.image -}}
name: tend
{{- if $image.digest }}
image: {{ print $image.repository "@" $image.digest | quote }}
{{- else }}
image: {{ print $image.repository ":" ($image.tag | default .Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext: {{ .Values.securityContext | toJson }}
resources: {{ .Values.resources | toJson }}
{{- with .Values.env }}
env: {{ toJson . }}
{{- end }}
{{- end -}}

{{- define "tend.instanceArgs" -}}
- --instance={{ include "tend.name" . }}
- --state-namespace={{ .Release.Namespace }}
{{- end -}}
