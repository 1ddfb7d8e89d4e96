{{/*
What the rules need, as JSON: policy rules under "main", for wherever tend works,
and under "state", for its own namespace. This mirrors `tend rbac`; a test
compares the two.

The templates below fill in a shared dict, since a template returns only text.
*/}}
{{- define "tend.permissions" -}}
  {{- $parsed := dict "text" (include "tend.rulesText" .) "found" list -}}
  {{- include "tend.parseRules" $parsed -}}
  {{- $all := dict "main" dict "state" dict "namespaces" .Values.namespaces -}}
  {{- $_ := set $all "builtins" (.Files.Get "builtins.yaml" | fromYaml) -}}
  {{- range $rule := $parsed.found -}}
    {{- if not (kindIs "map" $rule) }}{{ fail (printf "rules: %v is not a rule" $rule) }}{{ end -}}
    {{- include "tend.grantRule" (dict "all" $all "rule" $rule) -}}
  {{- end -}}
  {{- if and $all.followsDiscovery (not $all.namespaces) -}}
    {{- include "tend.grant" (list $all.main "apiextensions.k8s.io" "customresourcedefinitions" "list watch") -}}
    {{- include "tend.grant" (list $all.main "apiregistration.k8s.io" "apiservices" "list watch") -}}
  {{- end -}}
  {{- $roles := dict -}}
  {{- range $role, $grants := pick $all "main" "state" -}}
    {{- $policy := list -}}
    {{- range $grants -}}
      {{- $policy = append $policy (dict "apiGroups" (list .group) "resources" (list .resource) "verbs" (keys .verbs | sortAlpha)) -}}
    {{- end -}}
    {{- $_ := set $roles $role $policy -}}
  {{- end -}}
  {{- toJson $roles -}}
{{- end -}}

{{/* From a list of: the role's grants, group, resource, and verbs separated by spaces. */}}
{{- define "tend.grant" -}}
  {{- $key := print (index . 1) " " (index . 2) -}}
  {{- $grant := get (first .) $key | default (dict "group" (index . 1) "resource" (index . 2) "verbs" dict) -}}
  {{- range splitList " " (last .) }}{{ $_ := set $grant.verbs . true }}{{ end -}}
  {{- $_ := set (first .) $key $grant -}}
{{- end -}}

{{/* From a list of: the shared dict, types, and verbs. */}}
{{- define "tend.grantOn" -}}
  {{- range index . 1 -}}
    {{- include "tend.grant" (list (first $).main .group .resource (last $)) -}}
  {{- end -}}
{{- end -}}

{{- define "tend.grantRule" -}}
  {{- $all := .all -}}
  {{- $rule := .rule -}}
  {{- $subjects := include "tend.types" (list $all $rule $rule.resource) | fromJsonArray -}}
  {{- include "tend.grantOn" (list $all $subjects "get list watch") -}}
  {{- include "tend.grant" (list $all.main "" "events" "create") -}}
  {{- if $rule.for }}{{ include "tend.grantOn" (list $all $subjects "patch") }}{{ end -}}
  {{- if or ($rule.match).namespaceSelector (omit $rule "description" | toJson | contains "namespaceObject") -}}
    {{- include "tend.grant" (list $all.main "" "namespaces" "get list watch") -}}
  {{- end -}}
  {{- $related := dict -}}
  {{- range $name, $lookup := $rule.related -}}
    {{- $_ := set $related $name (include "tend.types" (list $all $rule ($lookup).resource) | fromJsonArray) -}}
    {{- include "tend.grantOn" (list $all (get $related $name) "get list watch") -}}
    {{- $where := toString ($lookup.namespace | default "") -}}
    {{- if and $all.namespaces $where (not (contains "${" $where)) (not (has $where $all.namespaces)) -}}
      {{- /* It would fail on every object, and in a cleanup hold the finalizer for good. */ -}}
      {{- range get $related $name -}}
        {{- if not .clusterScoped -}}
          {{- fail (printf "rule %v: the look-up %s reads the namespace %q, which is not among `namespaces`" $rule.name $name $where) -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- if not (and $rule.actions (kindIs "slice" $rule.actions)) -}}
    {{- fail (printf "rule %v: it needs a list of actions" $rule.name) -}}
  {{- end -}}
  {{- include "tend.grantActions" (dict "all" $all "rule" $rule "subjects" $subjects "related" $related "actions" $rule.actions) -}}
{{- end -}}

{{- define "tend.grantActions" -}}
  {{- $all := .all -}}
  {{- range $action := .actions -}}
    {{- if not (kindIs "map" $action) }}{{ fail (printf "rule %v: %v is not an action" $.rule.name $action) }}{{ end -}}
    {{- range $verb, $value := omit $action "when" "onError" -}}
      {{- $spec := ternary $value dict (kindIs "map" $value) -}}
      {{- $types := $.subjects -}}
      {{- if hasKey $spec "target" -}}
        {{- $types = get $.related (toString $spec.target) -}}
        {{- if not $types }}{{ fail (printf "rule %v: the target %v is not under related" $.rule.name $spec.target) }}{{ end -}}
      {{- end -}}

      {{- if has $verb (list "addFinalizer" "cleanup" "http" "job") -}}
        {{- include "tend.grantOn" (list $all $.subjects "patch") -}}
        {{- if eq $verb "cleanup" -}}
          {{- include "tend.grantActions" (set (omit $ "actions") "actions" $spec.steps) -}}
        {{- else if eq $verb "job" -}}
          {{- include "tend.grant" (list (ternary $all.main $all.state (hasKey $spec "namespace")) "batch" "jobs" "create get list watch delete") -}}
        {{- end -}}
      {{- else if has $verb (list "delete" "deleteExpired") -}}
        {{- include "tend.grantOn" (list $all $types "delete") -}}
      {{- else if or (has $verb (list "setCondition" "removeCondition")) (and (eq $verb "patch") (eq (toString $spec.subresource) "status")) -}}
        {{- range $types -}}
          {{- /* A custom type may or may not have the subresource. */ -}}
          {{- if and (or .custom .status) (ne .resource "*") }}{{ include "tend.grant" (list $all.main .group (print .resource "/status") "patch") }}{{ end -}}
          {{- if not .status }}{{ include "tend.grant" (list $all.main .group .resource "patch") }}{{ end -}}
        {{- end -}}
      {{- else if eq $verb "patch" -}}
        {{- range $types -}}
          {{- $path := ternary (list .resource) (list .resource $spec.subresource) (eq .resource "*") -}}
          {{- include "tend.grant" (list $all.main .group (compact $path | join "/") "patch") -}}
        {{- end -}}
      {{- else if eq $verb "create" -}}
        {{- $created := include "tend.typeOfObject" (list $all $.rule $spec.object) | fromJson -}}
        {{- include "tend.grantOn" (list $all (list $created) "get list watch create") -}}
      {{- else if not (has $verb (list "event" "wait")) -}}
        {{- fail (printf "rule %v: %s is not a verb; `tend validate -f FILE` says more" $.rule.name $verb) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
