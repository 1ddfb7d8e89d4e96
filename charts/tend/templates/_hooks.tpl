{{/* Not empty under Helm, Flux and Argo CD, which know the cluster's kinds. Empty under `helm template`. */}}
{{- define "tend.knowsCluster" -}}
  {{- if .Capabilities.APIVersions.Has "batch/v1/Job" }}true{{ end -}}
{{- end -}}

{{/*
The ConfigMap that tells a hook's Job that it was applied as an ordinary object. It has two
names, so that one left by `helm template | kubectl apply` does not stop a later Helm or Argo CD.
*/}}
{{- define "tend.hookMarker" -}}
  {{- include "tend.name" . }}-hooks-{{ include "tend.knowsCluster" . | empty | ternary "rendered" "applied" -}}
{{- end -}}

{{/* From a dict of root, job and spec. */}}
{{- define "tend.hookJobName" -}}
  {{- $name := include "tend.name" .root -}}
  {{- $suffix := print "-" .job -}}
  {{- if not (include "tend.knowsCluster" .root) -}}
    {{- /* A Job cannot be changed, and kubectl does not replace one. */ -}}
    {{- $suffix = print $suffix "-" (sha256sum .spec | trunc 8) -}}
  {{- else if eq .job "uninstall" -}}
    {{- /* When the Pod cannot start, this name is the only text of ours in Helm's error. */ -}}
    {{- $suffix = "-uninstall-if-it-never-ran-use--no-hooks" -}}
  {{- end -}}
  {{- $room := sub 63 (len $suffix) | int -}}
  {{- if gt (len $name) $room -}}
    {{- $name = print (trunc (sub $room 7 | int) $name) "-" (sha256sum $name | trunc 6) -}}
  {{- end -}}
  {{- print $name $suffix -}}
{{- end -}}

{{/* From a dict of root, job and account. */}}
{{- define "tend.hookJobSpec" -}}
{{- $root := .root -}}
{{- $values := $root.Values -}}
{{- $name := include "tend.name" $root -}}
{{- $now := now -}}
{{- /* A mesh's sidecar would keep the Job from ending. */ -}}
{{- $labels := merge dict ($values.hooks.podLabels | default dict) (dict "sidecar.istio.io/inject" "false") -}}
{{- $annotations := merge dict ($values.hooks.podAnnotations | default dict) (dict "linkerd.io/inject" "disabled") -}}
backoffLimit: 0
# A Pod that starts after helm has given up must not release anything.
activeDeadlineSeconds: {{ sub (dateModify $values.hooks.timeout $now | unixEpoch) (unixEpoch $now) | add 90 }}
ttlSecondsAfterFinished: 86400
template:
  {{- include "tend.podMetadata" (dict "root" $root "component" "hook" "labels" $labels "annotations" $annotations) | nindent 2 }}
  spec:
    serviceAccountName: {{ .account }}
    restartPolicy: Never
    {{- include "tend.pod" $root | nindent 4 }}
    containers:
      - {{ include "tend.container" $root | indent 8 | trim }}
        args:
          - release
          {{- include "tend.instanceArgs" $root | nindent 10 }}
          - --timeout={{ $values.hooks.timeout }}
          - --unless-configmap={{ include "tend.hookMarker" $root }}
    {{- if eq .job "uninstall" }}
          - --stop={{ $name }}
    {{- else }}
          - --keep-rules=/etc/tend/rules
          {{- with include "tend.rulesSelector" $root }}
          - {{ print "--keep-selector=" . | quote }}
          {{- end }}
          {{- if $values.dryRun }}
          - --next-dry-run
          {{- end }}
          {{- range $values.namespaces }}
          - --namespace={{ . }}
          {{- end }}
        volumeMounts:
          - {name: rules, mountPath: /etc/tend/rules, readOnly: true}
    volumes:
      - name: rules
        configMap:
          name: {{ $values.existingConfigMap | default (print $name "-next-rules") | quote }}
          # Argo CD runs this hook before a first install too, when the ConfigMap may not be there yet.
          optional: true
    {{- end }}
{{- end -}}
