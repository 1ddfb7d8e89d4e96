{{- $text := include "tend.rulesText" . }}
{{- if not .Values.existingConfigMap }}
apiVersion: v1
kind: ConfigMap
{{ include "tend.metadata" (dict "root" . "name" (include "tend.rulesConfigMap" .)) }}
data:
  {{- include "tend.rulesData" (dict "root" . "text" ($text | default "rules: []\n")) | nindent 2 }}
{{- else if .Values.params }}
{{- fail "params go with rules, not with existingConfigMap" }}
{{- else if $text }}
{{- fail "set rules or existingConfigMap, not both" }}
{{- else if not .Values.rbac.rules }}
{{- fail "existingConfigMap needs rbac.rules: `tend rbac -f FILE` prints them" }}
{{- end }}
