{{- $name := include "tend.name" . }}
{{- $upgrade := "pre-upgrade,pre-rollback" }}
{{- $now := now }}
{{- $timeoutSeconds := sub (dateModify .Values.hooks.timeout $now | unixEpoch) (unixEpoch $now) }}
{{- $shared := dict "root" . "suffix" "-hook" "hook" (print $upgrade ",pre-delete") }}
apiVersion: v1
kind: ServiceAccount
{{ include "tend.metadata" $shared }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "tend.metadata" $shared }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}], verbs: [get, update, delete]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-state], verbs: [get, update, delete]}
  - {apiGroups: [apps], resources: [deployments/scale], resourceNames: [{{ $name }}], verbs: [get, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "tend.metadata" (merge (dict "weight" 1) $shared) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-hook}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-hook, namespace: {{ quote .Release.Namespace }}}
{{- if not .Values.existingConfigMap }}
---
apiVersion: v1
kind: ConfigMap
{{ include "tend.metadata" (dict "root" . "suffix" "-next-rules" "hook" $upgrade) }}
data:
  rules.yaml: {{ include "tend.exactly" (include "tend.rulesText" .) | indent 4 | trim }}
{{- end }}
{{- range $job, $hook := dict "upgrade" $upgrade "uninstall" "pre-delete" }}
---
apiVersion: batch/v1
kind: Job
{{ include "tend.metadata" (dict "root" $ "suffix" (print "-" $job) "hook" $hook "weight" 2) }}
spec:
  backoffLimit: 0
  # A Pod that starts after helm has given up must not release anything.
  activeDeadlineSeconds: {{ add $timeoutSeconds 90 }}
  template:
    {{- include "tend.podMetadata" (dict "root" $ "component" "hook") | nindent 4 }}
    spec:
      serviceAccountName: {{ $name }}-hook
      restartPolicy: Never
      {{- include "tend.pod" $ | nindent 6 }}
      containers:
        - {{ include "tend.container" $ | indent 10 | trim }}
          args:
            - release
            {{- include "tend.instanceArgs" $ | nindent 12 }}
            - --timeout={{ $.Values.hooks.timeout }}
      {{- if eq $job "uninstall" }}
            - --stop={{ $name }}
      {{- else }}
            - --keep-rules=/etc/tend/rules
            {{- if $.Values.dryRun }}
            - --next-dry-run
            {{- end }}
            {{- range $.Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
          volumeMounts:
            - {name: rules, mountPath: /etc/tend/rules, readOnly: true}
      volumes:
        - name: rules
          configMap:
            name: {{ $.Values.existingConfigMap | default (print $name "-next-rules") | quote }}
            # Argo CD runs this hook before a first install too, when the ConfigMap may not be there yet.
            optional: true
      {{- end }}
{{- end }}
