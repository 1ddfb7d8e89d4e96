{{- /*
Helm uninstalls the objects of the latest revision, even if that upgrade was refused.
What only the running revision has is therefore named here as a hook, which Helm deletes.
*/}}
{{- $running := include "tend.runningArgs" . }}
{{- if and $running .Values.hooks.enabled }}
{{- $name := include "tend.name" . }}
{{- if and .Values.namespaces (not (contains "\n--namespace=" $running)) }}
{{- $role := include "tend.roleName" (list . "") }}
{{- $leftover := dict "root" . "name" $role "namespace" "" "hook" "post-delete" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "tend.metadata" $leftover }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "tend.metadata" (set $leftover "weight" 1) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
{{- end }}
{{- $rules := regexFind "--configmap=.*" $running | splitList "/" | last }}
{{- if and $rules (ne $rules (include "tend.rulesConfigMap" .)) }}
{{- /* An existingConfigMap is not the release's to delete. */}}
{{- $owner := dig "metadata" "annotations" "meta.helm.sh/release-name" "" (lookup "v1" "ConfigMap" .Release.Namespace $rules) }}
{{- if and (eq $owner .Release.Name) (hasPrefix (print $name "-rules") $rules) }}
---
apiVersion: v1
kind: ConfigMap
{{ include "tend.metadata" (dict "root" . "name" $rules "hook" "post-delete") }}
{{- end }}
{{- end }}
{{- end }}
