{{/*
Not empty if an expression in a part of a rule reads namespaceObject. From a list of the part,
and whether it is text, in which only ${...} is an expression. In doubt, the answer is yes.
*/}}
{{- define "tend.readsNamespace" -}}
  {{- $node := first . -}}
  {{- $isText := last . -}}
  {{- $textKeys := list "event" "setCondition" "merge" "object" "spec" "url" "headers" "body" "status" "message" -}}
  {{- if not (toJson $node | contains "namespaceObject") -}}
  {{- else if kindIs "map" $node -}}
    {{- range $key, $value := $node -}}
      {{- if and (has $key (list "variables" "save" "related")) (kindIs "map" $value) -}}
        {{- /* The keys below these are the author's own names. */ -}}
        {{- include "tend.readsNamespace" (list (values $value) $isText) -}}
      {{- else -}}
        {{- include "tend.readsNamespace" (list $value (or $isText (has $key $textKeys))) -}}
      {{- end -}}
      {{- include "tend.readsNamespace" (list $key true) -}}
    {{- end -}}
  {{- else if kindIs "slice" $node -}}
    {{- range $node }}{{ include "tend.readsNamespace" (list . $isText) }}{{ end -}}
  {{- else -}}
    {{- $string := `'(\\.|[^'\\])*'|"(\\.|[^"\\])*"` -}}
    {{- $expressions := list $node -}}
    {{- if $isText -}}
      {{- /* An expression with braces of its own is taken to last to the end of the text. */ -}}
      {{- $expressions = regexFindAll (printf `(?s)\$\{((%s|[^{}'"])*\}|.*)` $string) $node -1 -}}
    {{- end -}}
    {{- range $expressions -}}
      {{- /* Comments, raw strings and nested braces could make a quote look like the start of a string. */ -}}
      {{- $code := ternary . (regexReplaceAll $string . "") (regexMatch `(?s)//|\\|'{3}|"""|\{.*\{` .) -}}
      {{- if regexMatch `\bnamespaceObject\b` $code }}true{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
