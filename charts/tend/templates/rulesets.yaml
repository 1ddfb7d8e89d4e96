{{- if (.Values.ruleSets).enabled }}
{{- $name := print (include "tend.name" .) "-rulesets" }}
{{- /* Helm never upgrades what is in crds/. To delete the CRD would delete every team's rules. */}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
{{ include "tend.metadata" (dict "root" . "name" "rulesets.kubetend.io" "namespace" "" "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false")) }}
spec:
  group: kubetend.io
  scope: Namespaced
  names: {kind: RuleSet, plural: rulesets, singular: ruleset}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Rules, type: integer, jsonPath: .status.ruleCount}
        - {name: Next, type: string, jsonPath: .status.nextRemoval}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: Rules that tend runs in this namespace, as its ServiceAccount tend-ruleset.
          required: [spec]
          properties:
            spec:
              type: object
              required: [rules]
              properties:
                suspend: {type: boolean, nullable: true, description: Pauses the rules.}
                params: {type: object, x-kubernetes-preserve-unknown-fields: true, description: As in a rules file.}
                variables: {type: object, x-kubernetes-preserve-unknown-fields: true, description: As in a rules file.}
                rules:
                  type: array
                  description: As in a rules file.
                  maxItems: 100
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              default: {observedGeneration: -1}
              properties:
                observedGeneration: {type: integer, format: int64}
                ruleCount: {type: integer}
                nextRemoval: {type: string}
                platformPaused: {type: boolean, description: The platform has paused all rules.}
                lastGood: {type: string, description: The manifest whose rules are in force.}
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
                rules:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      state: {type: string}
                      detail: {type: string}
                      dryRun: {type: boolean}
                      matches: {type: integer}
                      nextRemoval: {type: string}
                      lastError: {type: string}
{{- /* admin takes in edit, and edit takes in view. None of them may write the status. */}}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "create, update, patch, delete, deletecollection" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "tend.metadata" (dict "root" $ "name" (print $name "-" $role) "namespace" "" "labels" (dict (print "rbac.authorization.k8s.io/aggregate-to-" $role) "true")) }}
rules:
  - {apiGroups: [kubetend.io], resources: [rulesets], verbs: [{{ $verbs }}]}
{{- end }}
{{- range $namespace := .Values.namespaces | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "tend.metadata" (dict "root" $ "name" $name "namespace" $namespace) }}
rules:
  - {apiGroups: [kubetend.io], resources: [rulesets], verbs: [get, list, watch]}
  - {apiGroups: [kubetend.io], resources: [rulesets/status], verbs: [patch]}
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [tend-ruleset], verbs: [impersonate]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "tend.metadata" (dict "root" $ "name" $name "namespace" $namespace) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "tend.name" $ }}, namespace: {{ quote $.Release.Namespace }}}
  - {kind: ServiceAccount, name: {{ include "tend.name" $ }}-uninstall, namespace: {{ quote $.Release.Namespace }}}
  - {kind: ServiceAccount, name: {{ include "tend.name" $ }}-hook, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "tend.metadata" (dict "root" . "name" $name "namespace" "") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # DELETE would deny the namespace controller and the garbage collector.
      - {apiGroups: [kubetend.io], apiVersions: ["*"], resources: [rulesets], operations: [CREATE, UPDATE]}
  variables:
    # tend takes the nulls of a spec from there.
    - {name: applied, expression: "'kubectl.kubernetes.io/last-applied-configuration'"}
  validations:
    - expression: >-
        request.operation == 'UPDATE' && object.spec == oldObject.spec &&
        object.metadata.?annotations[?variables.applied].orValue('') == oldObject.metadata.?annotations[?variables.applied].orValue('') ||
        authorizer.group('').resource('serviceaccounts').namespace(request.namespace).name('tend-ruleset').check('impersonate').allowed()
      reason: Forbidden
      message: a RuleSet acts as the ServiceAccount tend-ruleset, so only those who may impersonate that account may write its spec
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "tend.metadata" (dict "root" . "name" $name "namespace" "") }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
{{- end }}
