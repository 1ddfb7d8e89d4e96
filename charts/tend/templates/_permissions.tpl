{{/*
What the rules need, as JSON: policy rules under "main", for wherever tend works,
and under "state", for its own namespace. This mirrors `tend rbac`; a test
compares the two. What each verb and type needs is in verbs.yaml and builtins.yaml.

The templates below fill in a shared dict, since a template returns only text.
*/}}
{{- define "tend.permissions" -}}
  {{- $parsed := dict "text" (include "tend.rulesText" .) "found" list "declared" dict "recipes" (.Files.Get "recipes.yaml" | fromYaml) -}}
  {{- $_ := set $parsed "set" (ternary dict (.Values.params | default dict) (kindIs "slice" .Values.rules)) -}}
  {{- include "tend.parseRules" $parsed -}}
  {{- $all := dict "main" dict "state" dict "namespaces" .Values.namespaces -}}
  {{- $_ := merge $all (.Files.Get "builtins.yaml" | fromYaml) (.Files.Get "verbs.yaml" | fromYaml) -}}
  {{- include "tend.grant" (list $all.main "" "namespaces" "get list watch") -}}
  {{- range $rule := $parsed.found -}}
    {{- if not (kindIs "map" $rule) }}{{ fail (printf "rules: %v is not a rule" $rule) }}{{ end -}}
    {{- include "tend.grantRule" (dict "all" $all "rule" $rule) -}}
  {{- end -}}
  {{- if and $all.followsDiscovery (not $all.namespaces) -}}
    {{- include "tend.grant" (list $all.main "apiextensions.k8s.io" "customresourcedefinitions" "list watch") -}}
    {{- include "tend.grant" (list $all.main "apiregistration.k8s.io" "apiservices" "list watch") -}}
  {{- end -}}
  {{- if not $all.namespaces }}{{ include "tend.grant" (list $all.main "" "persistentvolumes" "list") }}{{ end -}}
  {{- $roles := dict -}}
  {{- range $role, $grants := pick $all "main" "state" -}}
    {{- $policy := list -}}
    {{- range $grants -}}
      {{- $policy = append $policy (dict "apiGroups" (list .group) "resources" (list .resource) "verbs" (keys .verbs | sortAlpha)) -}}
      {{- if .name }}{{ $_ := set (last $policy) "resourceNames" (list .name) }}{{ end -}}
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
  {{- if regexMatch "[1-9]" (toString $rule.for) }}{{ include "tend.grantOn" (list $all $subjects "patch") }}{{ end -}}
  {{- $related := dict -}}
  {{- range $name, $lookup := $rule.related -}}
    {{- $_ := set $related $name (include "tend.types" (list $all $rule ($lookup).resource) | fromJsonArray) -}}
    {{- include "tend.grantOn" (list $all (get $related $name) "get list watch") -}}
    {{- if and $all.namespaces $lookup.mentions (eq (toString $lookup.resource) "*") -}}
      {{- fail (printf "rule %v: a possible user, such as a StorageClass, is cluster-scoped, and with `namespaces` set tend has only Roles; unset `namespaces`, and set match.namespaces" $rule.name) -}}
    {{- end -}}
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
  {{- /* These two verbs are never derived. The rule has to ask for them. */ -}}
  {{- range $verb, $roles := pick ($rule.rbac | default dict) "bind" "escalate" -}}
    {{- range $roles -}}
      {{- if not (regexMatch "^(Cluster)?Role/([*]|[^/*]+)$" (toString .)) }}{{ fail (printf "rule %v: %v is not Role/NAME or ClusterRole/NAME" $rule.name .) }}{{ end -}}
      {{- $grant := dict "group" "rbac.authorization.k8s.io" "resource" (print (dir . | lower) "s") "name" (base . | trimSuffix "*") "verbs" (dict $verb true) -}}
      {{- $_ := set $all.main (print $verb " " .) $grant -}}
    {{- end -}}
  {{- end -}}
  {{- $actions := $rule.actions -}}
  {{- if or $rule.reportTo $rule.status }}{{ $actions = append $actions (dict "setCondition" dict) }}{{ end -}}
  {{- include "tend.grantActions" (dict "all" $all "rule" $rule "subjects" $subjects "related" $related "actions" $actions) -}}
{{- end -}}

{{- define "tend.grantActions" -}}
  {{- $all := .all -}}
  {{- range $action := .actions -}}
    {{- if not (kindIs "map" $action) }}{{ fail (printf "rule %v: %v is not an action" $.rule.name $action) }}{{ end -}}
    {{- range $all.entryKeys }}{{ $action = omit $action . }}{{ end -}}
    {{- range $name, $value := $action -}}
      {{- $verb := get $all.verbs $name -}}
      {{- if not $verb }}{{ fail (printf "rule %v: %s is not a verb; `tend validate -f FILE` says more" $.rule.name $name) }}{{ end -}}
      {{- $spec := ternary $value dict (kindIs "map" $value) -}}
      {{- /* A patch that reads the time stores on the rule's object when it began. In doubt, it does. */ -}}
      {{- $code := toJson $spec.merge -}}
      {{- if contains "variables" $code }}{{ $code = print $code (toJson $.rule.variables) }}{{ end -}}
      {{- if and (eq $name "patch") (regexMatch `\b(now|age\s*\()\b` $code) }}{{ include "tend.grantOn" (list $all $.subjects "patch") }}{{ end -}}
      {{- range $verb.requests -}}
        {{- include "tend.grantRequest" (list $ $name $spec .) -}}
      {{- end -}}
      {{- $steps := $spec -}}
      {{- range splitList "." $verb.steps }}{{ $steps = get (ternary $steps dict (kindIs "map" $steps)) . }}{{ end -}}
      {{- include "tend.grantActions" (set (omit $ "actions") "actions" ($steps | default list)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* From a list of: what grantActions was given, a verb's name, its value, and one of its requests. */}}
{{- define "tend.grantRequest" -}}
  {{- $in := first . -}}
  {{- $spec := index . 2 -}}
  {{- $request := last . -}}
  {{- $only := $request.only | default (dict "key" "" "value" "") -}}
  {{- $given := $spec -}}
  {{- range splitList "." $only.key }}{{ $given = get (ternary $given dict (kindIs "map" $given)) . }}{{ end -}}
  {{- $given = toString $given -}}
  {{- if or (eq $only.value $given) (and (eq $only.value "*") $given (ne $given "false")) -}}
    {{- $types := $in.subjects -}}
    {{- if eq $request.operand "fixed" -}}
      {{- $types = list $request.type -}}
    {{- else if eq $request.operand "manifest" -}}
      {{- $types = list (include "tend.typeOfObject" (list $in.all $in.rule (index . 1) $spec.object) | fromJson) -}}
    {{- else if and (eq $request.operand "item") (hasKey $spec "target") -}}
      {{- $types = get $in.related (toString $spec.target) -}}
      {{- if not $types }}{{ fail (printf "rule %v: the target %v is not under related" $in.rule.name $spec.target) }}{{ end -}}
    {{- end -}}
    {{- if $request.archive -}}
      {{- $archive := $spec -}}
      {{- range splitList "." $request.archive }}{{ $archive = get (ternary $archive dict (kindIs "map" $archive)) . }}{{ end -}}
      {{- range $types }}{{ include "tend.grantArchive" (list $in.all $archive .) }}{{ end -}}
    {{- end -}}
    {{- if eq $request.verbs "delete" -}}
      {{- $options := ternary $spec.prune $spec (kindIs "map" $spec.prune) -}}
      {{- range $types }}{{ include "tend.grantSafeguards" (list $in.all . $options.cascade) }}{{ end -}}
    {{- end -}}
    {{- $role := ternary $in.all.main $in.all.state (not $request.inStateNamespace) -}}
    {{- range $types -}}
      {{- $subresource := ternary "" ($request.subresource | default "") (eq .resource "*") -}}
      {{- /* Without the subresource, status is written to the object. A custom type may or may not have it. */ -}}
      {{- $onObject := or (not $subresource) (and (eq $subresource "status") (not .status)) -}}
      {{- if $onObject }}{{ include "tend.grant" (list $role .group .resource $request.verbs) }}{{ end -}}
      {{- if and $subresource (or .custom (not $onObject)) -}}
        {{- include "tend.grant" (list $role .group (print .resource "/" $subresource) $request.verbs) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* From a list of: the shared dict, the value of `archive` or "" for none, and the type that is removed. */}}
{{- define "tend.grantArchive" -}}
  {{- $all := first . -}}
  {{- $archive := index . 1 -}}
  {{- $removed := print (last .).group "/" (last .).resource -}}
  {{- $volumes := and (not $all.namespaces) (not (and (kindIs "map" $archive) (eq (toString $archive.volumes) "false"))) -}}
  {{- $secrets := and (kindIs "map" $archive) (eq (toString $archive.secrets) "true") -}}
  {{- $needs := list -}}
  {{- $custom := (last .).custom -}}
  {{- $takesClaims := false -}}
  {{- range $all.archiveNeeds -}}
    {{- $concerned := or (not .of) (has $removed .of) (and (eq $removed "*/*") (without .of "/namespaces")) (and $custom (has "*/custom" .of)) -}}
    {{- if and $concerned (or $volumes (not .forVolumes)) (or $secrets (not .forSecrets)) -}}
      {{- $needs = append $needs .request -}}
      {{- $takesClaims = or $takesClaims .forVolumes -}}
    {{- end -}}
  {{- end -}}
  {{- /* With no value there is the default archive, which is only for volumes. */ -}}
  {{- if ternary $takesClaims (ne (lower (toString $archive)) "false") (eq (toString $archive) "") -}}
    {{- range $needs -}}
      {{- include "tend.grant" (list (ternary $all.main $all.state (not .inStateNamespace)) .type.group .type.resource .verbs) -}}
      {{- if eq .type.resource "*" }}{{ $_ := set $all "followsDiscovery" true }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* What tend reads before it removes an object. From a list of: the shared dict, the object's type, and the value of `cascade`. */}}
{{- define "tend.grantSafeguards" -}}
  {{- $all := first . -}}
  {{- $type := index . 1 -}}
  {{- $removed := print $type.resource "." $type.group -}}
  {{- if eq $removed "deployments.apps" -}}
    {{- include "tend.grant" (list $all.main "apps" "replicasets" "get list watch") -}}
  {{- else if last . -}}
  {{- else if or (has $removed (list "statefulsets.apps" "persistentvolumes.")) (and $type.custom (ne $removed "*.*")) -}}
    {{- include "tend.grant" (list $all.main "" "persistentvolumeclaims" "get list watch") -}}
    {{- if $type.custom }}{{ include "tend.grant" (list $all.main "apps" "statefulsets" "get list watch") }}{{ end -}}
  {{- else if has $removed (list "namespaces." "customresourcedefinitions.apiextensions.k8s.io") -}}
    {{- include "tend.grant" (list $all.main "*" "*" "list") -}}
    {{- $_ := set $all "followsDiscovery" true -}}
  {{- end -}}
{{- end -}}
