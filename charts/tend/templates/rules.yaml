{{- $text := include "tend.rulesText" . }}
{{- if not .Values.existingConfigMap }}
apiVersion: v1
kind: ConfigMap
{{ include "tend.metadata" (dict "root" . "name" (include "tend.rulesConfigMap" .)) }}
data:
  rules.yaml: {{ include "tend.exactly" ($text | default "rules: []\n") | indent 4 | trim }}
{{- else if $text }}
{{- fail "set rules or existingConfigMap, not both" }}
{{- else if not .Values.rbac.rules }}
{{- fail "existingConfigMap needs rbac.rules: `tend rbac -f FILE` prints them" }}
{{- end }}
