{{/* The text of the rules; empty if none were given. */}}
{{- define "tend.rulesText" -}}
  {{- if kindIs "slice" .Values.rules -}}
    {{- /* By this line the loader knows that Helm may have changed unquoted text. */ -}}
    {{- "# Written by Helm from its values.\n" -}}
    {{- with .Values.params }}{{ dict "params" . | toYaml }}{{ "\n" }}{{ end -}}
    {{- dict "rules" .Values.rules | toYaml }}{{ "\n" -}}
  {{- else if trim (.Values.rules | default "") -}}
    {{- .Values.rules -}}
  {{- end -}}
{{- end -}}

{{/* The keys of a ConfigMap that holds the rules. A list of rules declares its parameters, and a text has them set. */}}
{{- define "tend.rulesData" -}}
rules.yaml: {{ include "tend.exactly" .text | indent 2 | trim }}
{{- if and .root.Values.params (not (kindIs "slice" .root.Values.rules)) }}
set.yaml: {{ dict "set" .root.Values.params | toJson | quote }}
{{- end -}}
{{- end -}}

{{/* The selector of further ConfigMaps of rules, as kubectl writes one; empty if there is none. */}}
{{- define "tend.rulesSelector" -}}
  {{- if kindIs "map" .Values.rulesSelector -}}
    {{- $terms := list -}}
    {{- range $key, $value := .Values.rulesSelector }}{{ $terms = append $terms (print $key "=" $value) }}{{ end -}}
    {{- join "," $terms -}}
  {{- else -}}
    {{- .Values.rulesSelector | default "" | trim -}}
  {{- end -}}
{{- end -}}

{{/*
The name of the ConfigMap that holds the rules. New rules reach a running Pod at
once, and new arguments only with the rollout. The name therefore follows the
arguments: rules that come with dryRun never reach a Pod that runs without it.
*/}}
{{- define "tend.rulesConfigMap" -}}
  {{- $settings := list .Values.dryRun .Values.namespaces .Values.allowHosts .Values.secrets -}}
  {{- $settings = concat $settings (compact (list (include "tend.rulesSelector" .) .Values.extraArgs)) -}}
  {{- if .Values.existingConfigMap -}}
    {{- .Values.existingConfigMap -}}
  {{- else if compact $settings -}}
    {{- include "tend.name" . }}-rules-{{ toJson $settings | sha256sum | trunc 8 -}}
  {{- else -}}
    {{- include "tend.name" . }}-rules
  {{- end -}}
{{- end -}}

{{/*
A YAML scalar that holds any text byte for byte, and still differs line by line
in a diff. A block scalar would lose carriage returns, and Helm drops "<no value>".
*/}}
{{- define "tend.exactly" -}}
  {{- $lines := list -}}
  {{- range splitList "\n" . -}}
    {{- $line := quote . | trimPrefix "\"" | trimSuffix "\"" | replace "<no value>" "\\x3cno value>" -}}
    {{- $lines = append $lines (ternary (print "\\" $line) $line (hasPrefix " " $line)) -}}
  {{- end -}}
  {{- print "\"\\\n" (join "\\n\\\n" $lines) "\"" -}}
{{- end -}}

{{/* Appends to .found the rules of every document in .text. .set has the values of parameters, and .recipes the library. */}}
{{- define "tend.parseRules" -}}
  {{- $out := . -}}
  {{- if contains "\x00" .text -}}
    {{- fail "rules: a ConfigMap cannot hold UTF-16; save the file as UTF-8" -}}
  {{- end -}}
  {{- if regexMatch "^[^\\s:]+$" .text -}}
    {{- fail (printf "rules: %q looks like a path; pass it with --set-file, not --set" .text) -}}
  {{- end -}}
  {{- $text := regexReplaceAll "(?m)^%(YAML|TAG) .*$" (trimPrefix "\ufeff" .text) "" -}}
  {{- $text = regexReplaceAll "(?m)(^|[\\s{,])<<( *:\\s)" $text "${1}tend.merge${2}" -}}
  {{- range $source := regexSplit "(?m)^(---|\\.\\.\\.)([ \\t]|\\r?$)" $text -1 -}}
    {{- $document := fromYaml $source -}}
    {{- with $document.Error -}}
      {{- fail (printf "rules: %s\n`tend validate -f FILE` says where" .) -}}
    {{- end -}}
    {{- if contains "tend.merge" $source }}{{ include "tend.applyMerges" $document }}{{ end -}}
    {{- if kindIs "slice" $document.rules -}}
      {{- include "tend.expandDocument" (list $out $document) -}}
      {{- $_ := set $out "listed" true -}}
    {{- else if eq (toString $document.kind) "ConfigMap" -}}
      {{- fail "rules: this is a ConfigMap; apply it and name it in existingConfigMap, or give only the rules in it" -}}
    {{- else if $document -}}
      {{- fail "rules: each document needs a list under `rules:`" -}}
    {{- end -}}
  {{- end -}}
  {{- range $name, $_ := .set -}}
    {{- if not (hasKey $out.declared $name) }}{{ fail (printf "params: the rules have no parameter %q; a recipe's are set under its `with`" $name) }}{{ end -}}
  {{- end -}}
  {{- if and .text (not .listed) -}}
    {{- fail "rules: the text holds no rules; write `rules: []` if that is meant" -}}
  {{- end -}}
{{- end -}}

{{/*
Resolves merge keys in place. Helm's own parser lets `<<` overwrite the keys
written before it, where YAML and tend let those keys win.
*/}}
{{- define "tend.applyMerges" -}}
  {{- $node := . -}}
  {{- if or (kindIs "map" $node) (kindIs "slice" $node) -}}
    {{- range $node }}{{ if . }}{{ include "tend.applyMerges" . }}{{ end }}{{ end -}}
  {{- end -}}
  {{- if and (kindIs "map" $node) (hasKey $node "tend.merge") -}}
    {{- $merged := get $node "tend.merge" -}}
    {{- $_ := unset $node "tend.merge" -}}
    {{- range $source := ternary $merged (list $merged) (kindIs "slice" $merged) -}}
      {{- range $key, $value := $source -}}
        {{- if not (hasKey $node $key) }}{{ $_ := set $node $key $value }}{{ end -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
