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
  {{- end -}}
  {{- $room := sub 63 (len $suffix) | int -}}
  {{- if gt (len $name) $room -}}
    {{- $name = print (trunc (sub $room 7 | int) $name) "-" (sha256sum $name | trunc 6) -}}
  {{- end -}}
  {{- print $name $suffix -}}
{{- end -}}

{{/* A hook Job's spec, up to its containers. From a dict of root and account. */}}
{{- define "tend.hookPod" -}}
{{- $values := .root.Values -}}
{{- /* A mesh's sidecar would keep the Job from ending. */ -}}
{{- $labels := merge dict ($values.hooks.podLabels | default dict) (dict "sidecar.istio.io/inject" "false") -}}
{{- $annotations := merge dict ($values.hooks.podAnnotations | default dict) (dict "linkerd.io/inject" "disabled") -}}
{{- $now := now -}}
backoffLimit: 0
# A Pod that starts after helm has given up must not release anything.
activeDeadlineSeconds: {{ sub (dateModify $values.hooks.timeout $now | unixEpoch) (unixEpoch $now) | add 90 }}
ttlSecondsAfterFinished: 86400
template:
  {{- include "tend.podMetadata" (dict "root" .root "component" "hook" "labels" $labels "annotations" $annotations) | nindent 2 }}
  spec:
    serviceAccountName: {{ .account }}
    restartPolicy: Never
    {{- include "tend.pod" .root | nindent 4 }}
{{- end -}}

{{- define "tend.hookPodEnv" -}}
[{name: TEND_HOOK_POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
{{- end -}}

{{/*
A container that gives its image to the other one of its Pod, if that cannot pull its own. Helm uninstalls with
the hooks of an upgrade that has failed on its image too. From a dict as for tend.container.
*/}}
{{- define "tend.lender" -}}
{{ include "tend.container" (set . "env" (include "tend.hookPodEnv" . | fromYamlArray)) | trim }}
args:
  - release
  {{- include "tend.instanceArgs" .root | nindent 2 }}
  - --lend-image=$(TEND_HOOK_POD)
{{- end -}}

{{/*
A Job that only starts the image, so that a wrong one fails soon. A Pod that never ran has no log, so
the Job's name is the only text of ours in Helm's error. From a dict of root, job, hook, account and replacedImage.
*/}}
{{- define "tend.pullJob" -}}
apiVersion: batch/v1
kind: Job
{{ include "tend.metadata" (dict "root" .root "name" (include "tend.hookJobName" .) "hook" .hook "weight" 2) }}
spec:
  {{- include "tend.hookPod" . | nindent 2 }}
      # Unlike the Job's, this deadline begins once the Pod has a node, which may have to be started first.
      activeDeadlineSeconds: {{ .root.Values.hooks.pullSeconds | default 35 }}
      containers:
      {{- if .replacedImage }}
        - {{ include "tend.lender" (dict "root" .root) | indent 10 | trim }}
        - {{ include "tend.lender" (dict "root" .root "name" "previous" "image" .replacedImage) | indent 10 | trim }}
      {{- else }}
        - {{ include "tend.container" (dict "root" .root) | indent 10 | trim }}
          args: [version]
      {{- end }}
{{- end -}}

{{/* From a dict of root, job, account, and for an uninstall onceGone and replacedImage. */}}
{{- define "tend.hookJobSpec" -}}
{{- $root := .root -}}
{{- $values := $root.Values -}}
{{- $name := include "tend.name" $root -}}
{{- $container := dict "root" $root -}}
{{- if .replacedImage -}}
  {{- $_ := set $container "env" (include "tend.hookPodEnv" . | fromYamlArray) -}}
{{- end -}}
{{ include "tend.hookPod" . }}
    containers:
      - {{ include "tend.container" $container | indent 8 | trim }}
        args:
          - release
          {{- include "tend.instanceArgs" $root | nindent 10 }}
          - --timeout={{ $values.hooks.timeout }}
          - --unless-configmap={{ include "tend.hookMarker" $root }}
          {{- if ($values.ruleSets).enabled }}
          - --rulesets
          {{- end }}
    {{- if ne .job "upgrade" }}
          - --stop={{ $name }}
          {{- if .onceGone }}
          - --once-gone
          {{- end }}
      {{- with .replacedImage }}
          - --lend-image=$(TEND_HOOK_POD)
      - {{ include "tend.lender" (dict "root" $root "name" "previous" "image" .) | indent 8 | trim }}
      {{- end }}
    {{- else }}
          - --keep-rules=/etc/tend/rules
          {{- if include "tend.seesCluster" $root }}
          - --helm-release={{ $root.Release.Name }}
          {{- end }}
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
