{{- include "tend.refuseRename" . -}}
apiVersion: apps/v1
kind: Deployment
{{ include "tend.metadata" (dict "root" . "annotations" (dict "kubetend.io/chart" .Chart.Name)) }}
spec:
  replicas: {{ .Values.replicas }}
  revisionHistoryLimit: 3
  selector:
    matchLabels:
      {{- include "tend.controllerLabels" . | nindent 6 }}
  template:
    {{- include "tend.podMetadata" (dict "root" . "component" "controller") | nindent 4 }}
    spec:
      serviceAccountName: {{ include "tend.name" . }}
      {{- include "tend.pod" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "tend.controllerLabels" . | nindent 14 }}
      containers:
        - {{ include "tend.container" (dict "root" .) | indent 10 | trim }}
          args:
            - run
            {{- include "tend.instanceArgs" . | nindent 12 }}
            - --configmap={{ .Release.Namespace }}/{{ include "tend.rulesConfigMap" . }}
            {{- with include "tend.rulesSelector" . }}
            - {{ print "--configmap-selector=" . | quote }}
            {{- end }}
            - --listen=:8080
            - --workers={{ .Values.workers }}
            - --log-format={{ .Values.logFormat }}
            {{- if (.Values.ruleSets).enabled }}
            - --rulesets
            {{- end }}
            {{- if .Values.dryRun }}
            - --dry-run
            {{- end }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- range .Values.allowHosts }}
            - {{ print "--allow-host=" . | quote }}
            {{- end }}
            {{- if .Values.secrets }}
            - --secrets-dir=/etc/tend/secrets
            {{- end }}
            {{- range .Values.extraArgs }}
            {{- if regexMatch "^(--(instance|state-namespace|namespace|dry-run|configmap|configmap-selector|filename|listen|rulesets)(=|$)|-[nf])" . }}
            {{- fail (printf "extraArgs: the hooks, roles and probes would not know of %s; use the chart's own values" .) }}
            {{- end }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
      {{- with .Values.secrets }}
          volumeMounts:
            - {name: secrets, mountPath: /etc/tend/secrets, readOnly: true}
      volumes:
        - name: secrets
          projected:
            sources:
              {{- range . }}
              - secret: {name: {{ quote . }}}
              {{- end }}
      {{- end }}
