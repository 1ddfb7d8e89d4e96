apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: app, image: {{ .Values.image }} }]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shop}
data:
  {{ .Values.image }}: in use
{{- with .Values.webhook }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: {{ $.Release.Namespace }} }
webhooks:
  - name: shop.undo.test
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig: {url: {{ quote .url }}, caBundle: {{ quote .ca }} }
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ $.Release.Namespace }} }}
    rules: [{apiGroups: ["", apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps, deployments]}]
{{- end }}
