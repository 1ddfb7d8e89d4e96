{{/*
Parameters, shared variables and recipes, as far as they bear on permissions.
tend itself gets the rules as they were written.
*/}}

{{/* From a list of: what parseRules was given, and a document. */}}
{{- define "tend.expandDocument" -}}
  {{- $out := first . -}}
  {{- $document := last . -}}
  {{- $_ := merge $out.declared ($document.params | default dict | deepCopy) -}}
  {{- range $rule := include "tend.standalone" (list $document $out.set) | fromJsonArray -}}
    {{- if and (kindIs "map" $rule) (hasKey $rule "use") -}}
      {{- include "tend.expandUse" (list $out $rule) -}}
    {{- else -}}
      {{- $_ := set $out "found" (append $out.found $rule) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- define "tend.expandUse" -}}
  {{- $out := first . -}}
  {{- $use := last . -}}
  {{- $recipe := get $out.recipes (toString $use.use) -}}
  {{- if not $recipe }}{{ fail (printf "rules: there is no recipe %v; the recipes are %s" $use.use (keys $out.recipes | sortAlpha | join ", ")) }}{{ end -}}
  {{- $with := $use.with | default dict -}}
  {{- if not (kindIs "map" $with) }}{{ fail (printf "rules: the `with` of %s must be a map" $use.use) }}{{ end -}}
  {{- range $name, $_ := $with -}}
    {{- if not (hasKey $recipe.params $name) -}}
      {{- fail (printf "rules: %s has no parameter %q; it has %s" $use.use $name (keys $recipe.params | sortAlpha | join ", ")) -}}
    {{- end -}}
  {{- end -}}
  {{- range $name, $param := $recipe.params -}}
    {{- if not (or (hasKey $param "default") (get $with $name)) }}{{ fail (printf "rules: %s needs with.%s. %s" $use.use $name $param.description) }}{{ end -}}
  {{- end -}}
  {{- range $rule := include "tend.standalone" (list $recipe $with) | fromJsonArray -}}
    {{- /* What narrows a recipe can only add the reading of Namespaces. */ -}}
    {{- $_ := set $rule "narrowed" (pick $use "when" "variables") -}}
    {{- if ne (toString (($use.match).namespaceSelector | default "*")) "*" }}{{ $_ := set $rule "match" $use.match }}{{ end -}}
    {{- $_ := set $out "found" (append $out.found $rule) -}}
  {{- end -}}
{{- end -}}

{{/* From a list of: a document, and values for its parameters. Its rules as JSON, with those values and the variables that each reads. */}}
{{- define "tend.standalone" -}}
  {{- $document := first . -}}
  {{- $given := last . -}}
  {{- range $rule := ternary $document.rules list (kindIs "map" $document.variables) -}}
    {{- $more := kindIs "map" $rule -}}
    {{- range $document.variables -}}
      {{- if $more -}}
        {{- $more = false -}}
        {{- $text := omit $rule "description" | toJson -}}
        {{- range $name, $value := $document.variables -}}
          {{- if and (not (hasKey ($rule.variables | default dict) $name)) (regexMatch (printf `variables\W+%s\b` (regexQuoteMeta $name)) $text) -}}
            {{- $_ := set $rule "variables" (set ($rule.variables | default dict) $name $value) -}}
            {{- $more = true -}}
          {{- end -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- $text := toJson $document.rules -}}
  {{- range $name, $value := $document.params -}}
    {{- if and (kindIs "map" $value) (or (hasKey $value "default") (hasKey $value "description")) -}}
      {{- $value = ternary $value.default $value.example (hasKey $value "default") -}}
    {{- end -}}
    {{- if hasKey $given $name -}}
      {{- $set := get $given $name -}}
      {{- /* As with --set, text is read as YAML for a parameter that takes something else. */ -}}
      {{- $asYaml := and (kindIs "string" $set) (not (kindIs "string" $value)) (not (kindIs "invalid" $value)) -}}
      {{- $value = ternary (print "value: " $set | fromYaml).value $set $asYaml -}}
    {{- end -}}
    {{- $reference := printf `\$\{\s*params\.%s\s*\}` (regexQuoteMeta $name) -}}
    {{- $inText := toString $value | toJson | trimPrefix "\"" | trimSuffix "\"" -}}
    {{- $text = regexReplaceAll (printf `([:,[])"%s"([,\]}])` $reference) $text (print "${1}" (toJson $value | replace "$" "$$") "${2}") -}}
    {{- $text = regexReplaceAllLiteral $reference $text $inText -}}
  {{- end -}}
  {{- $text -}}
{{- end -}}
