apiVersion: v1
kind: Service
{{ include "tend.metadata" (dict "root" .) }}
spec:
  clusterIP: None
  selector:
    {{- include "tend.controllerLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
