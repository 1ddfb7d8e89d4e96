{{- if .Values.hooks.enabled }}
{{- $name := include "tend.name" . }}
{{- $upgrade := "pre-upgrade,pre-rollback" }}
{{- /*
A tool that runs hooks never has this ConfigMap and a hook's Job at once: Helm makes and
deletes it after a rollback, and Argo CD never makes it. Any other tool applies it ahead of the Jobs.
*/}}
apiVersion: v1
kind: ConfigMap
{{ include "tend.metadata" (dict "root" . "name" (include "tend.hookMarker" .) "hook" "post-rollback") }}
data:
  purpose: The chart's hooks were applied as ordinary objects. While this ConfigMap exists, their Jobs do nothing.
{{- if not .Values.existingConfigMap }}
---
apiVersion: v1
kind: ConfigMap
{{ include "tend.metadata" (dict "root" . "suffix" "-next-rules" "hook" $upgrade) }}
data:
  {{- include "tend.rulesData" (dict "root" . "text" (include "tend.rulesText" .)) | nindent 2 }}
{{- end }}
{{- $hooks := dict "upgrade" $upgrade "uninstall" "pre-delete" }}
{{- /*
Argo CD also runs the delete hooks when it is told to leave the objects in place. So there the first
only waits for running cleanups, and a second releases afterwards, if the Deployment has indeed gone.
*/}}
{{- $underHelm := include "tend.seesCluster" . }}
{{- $underArgo := and (include "tend.knowsCluster" .) (not $underHelm) }}
{{- if $underArgo }}{{ $_ := set $hooks "release" "post-delete" }}{{ end }}
{{- $replacedImage := include "tend.replacedImage" . }}
{{- /* Each hook has its own account, since some versions of Argo CD mishandle an object of several phases. */}}
{{- range $job, $hook := $hooks }}
{{- $account := print $name "-" (eq $job "upgrade" | ternary "hook" $job) }}
{{- $metadata := dict "root" $ "name" $account "hook" $hook }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "tend.metadata" $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "tend.metadata" $metadata }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}], verbs: [get, update]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-state], verbs: [get, update]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "tend.hookMarker" $ }}], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- if ne $job "upgrade" }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}], verbs: [delete]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-state, {{ $name }}-last-good], verbs: [delete]}
  - {apiGroups: [apps], resources: [deployments/scale], resourceNames: [{{ $name }}], verbs: [get, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list{{ if $replacedImage }}, get, patch{{ end }}]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, delete]}
  {{- else if include "tend.rulesSelector" $ }}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "tend.metadata" (set $metadata "weight" 1) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $account }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote $.Release.Namespace }}}
{{- if eq $job "release" }}
{{- /* The controller's roles have gone by then. */}}
{{- $rules := concat (include "tend.permissions" $ | fromJson).main ($.Values.rbac.rules | default list) }}
{{- if ($.Values.ruleSets).enabled }}
{{- $rules = append $rules (fromYaml "{apiGroups: [kubetend.io], resources: [rulesets], verbs: [list]}") }}
{{- $rules = append $rules (fromYaml "{apiGroups: [''], resources: [serviceaccounts], resourceNames: [tend-ruleset], verbs: [impersonate]}") }}
{{- end }}
{{- range $namespace := $.Values.namespaces | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $role := dict "root" $ "name" (print $account "." $.Release.Namespace) "namespace" $namespace "hook" $hook }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "tend.metadata" $role }}
rules:
  {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "tend.metadata" (set $role "weight" 1) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $role.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
{{- $pull := dict "root" $ "hook" $hook "account" $account }}
{{- if and (eq $job "upgrade") (include "tend.knowsCluster" $) }}
{{- $image := regexReplaceAll "[^a-z0-9]+" (include "tend.image" $ | base | lower | trunc 30) "-" | trimAll "-" }}
---
{{ include "tend.pullJob" (set $pull "job" (print "pull-image-" $image)) }}
{{- else if and (eq $job "uninstall") $underHelm }}
---
{{ include "tend.pullJob" (set (set $pull "replacedImage" $replacedImage) "job" "pull-image-or-see-helm-get-notes") }}
{{- end }}
---
{{- $spec := include "tend.hookJobSpec" (dict "root" $ "job" $job "account" $account "onceGone" $underArgo "replacedImage" (eq $job "uninstall" | ternary $replacedImage "")) }}
apiVersion: batch/v1
kind: Job
{{ include "tend.metadata" (dict "root" $ "name" (include "tend.hookJobName" (dict "root" $ "job" $job "spec" $spec)) "hook" $hook "weight" 3) }}
spec:
  {{- $spec | nindent 2 }}
{{- end }}
{{- end }}
