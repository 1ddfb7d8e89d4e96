{{- $name := include "tend.name" . }}
{{- $needed := include "tend.permissions" . | fromJson }}
apiVersion: v1
kind: ServiceAccount
{{ include "tend.metadata" (dict "root" .) }}
{{- range $namespace := .Values.namespaces | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $role := include "tend.roleName" (list $ $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "tend.metadata" (dict "root" $ "name" $role "namespace" $namespace) }}
rules:
  {{- concat $needed.main ($.Values.rbac.rules | default list) | default list | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "tend.metadata" (dict "root" $ "name" $role "namespace" $namespace) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}
  # These accounts exist only while their hooks run. Being bound here, an upgrade's
  # hook has the permissions of the rules that it is about to replace.
  - {kind: ServiceAccount, name: {{ $name }}-uninstall, namespace: {{ quote $.Release.Namespace }}}
  - {kind: ServiceAccount, name: {{ $name }}-hook, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "tend.metadata" (dict "root" . "suffix" "-state") }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}], verbs: [get, update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-state], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-last-good], verbs: [get, update]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "tend.rulesConfigMap" . | quote }}], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-history{{ range until 8 }}, {{ $name }}-history-{{ . }}{{ end }}], verbs: [get, update]}
  {{- if include "tend.rulesSelector" . }}
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
  {{- end }}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- with concat $needed.state (.Values.rbac.stateRules | default list) }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "tend.metadata" (dict "root" . "suffix" "-state") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-state}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
