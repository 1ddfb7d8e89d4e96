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
{{- /* Each hook has its own account, since some versions of Argo CD mishandle an object of several phases. */}}
{{- range $job, $hook := dict "upgrade" $upgrade "uninstall" "pre-delete" }}
{{- $account := print $name (eq $job "upgrade" | ternary "-hook" "-uninstall") }}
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
  {{- if eq $job "uninstall" }}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}], verbs: [delete]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-state, {{ $name }}-last-good], verbs: [delete]}
  - {apiGroups: [apps], resources: [deployments/scale], resourceNames: [{{ $name }}], verbs: [get, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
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
---
{{- $spec := include "tend.hookJobSpec" (dict "root" $ "job" $job "account" $account) }}
apiVersion: batch/v1
kind: Job
{{ include "tend.metadata" (dict "root" $ "name" (include "tend.hookJobName" (dict "root" $ "job" $job "spec" $spec)) "hook" $hook "weight" 2) }}
spec:
  {{- $spec | nindent 2 }}
{{- end }}
{{- end }}
