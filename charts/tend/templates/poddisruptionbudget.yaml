{{- if .Values.podDisruptionBudget.enabled }}
{{- if lt (int .Values.replicas) 2 }}
{{- fail "podDisruptionBudget needs replicas: 2 or more, or it would block every drain of the node" }}
{{- end }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "tend.metadata" (dict "root" .) }}
spec:
  minAvailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "tend.controllerLabels" . | nindent 6 }}
{{- end }}
