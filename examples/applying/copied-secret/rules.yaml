# A Namespace asks for a Secret of `shared` with the label example.com/copy-secret=NAME.
# The Secret consents with the annotation example.com/copy-to: a regular expression for the names of namespaces.
# To take every copy back at once, set it to nothing.
variables:
  from: "'shared'"
  consent: related.source[?0].?metadata.?annotations[?'example.com/copy-to']
rules:
  - name: copied-secret
    description: Keeps a copy of a shared Secret in each Namespace that asks for it, if the Secret consents.
    resource: namespaces
    match:
      labelSelector: example.com/copy-secret
    variables:
      name: object.metadata.labels['example.com/copy-secret']
    related:
      source: {resource: secrets, namespace: "${variables.from}", name: "${variables.name}"}
    when: object.metadata.name != variables.from
    actions:
      # A source that is missing, or was made again without its annotation, leaves the copies as they are for now.
      - wait: variables.consent.hasValue()
      - id: copy
        when: object.metadata.name.matches('^(' + variables.consent.value() + ')$')
        apply:
          prune: true
          exclusive: true
          object:
            apiVersion: v1
            kind: Secret
            metadata: {name: "${variables.name}", labels: {example.com/copied-from: "${variables.from}"}}
            type: ${related.source[0].?type.orValue('Opaque')}
            data: ${related.source[0].?data.orValue({})}

  - name: copied-secret-orphans
    description: Deletes a copy whose source, or its consent, has been missing for three days.
    resource: secrets
    match: &copies
      labelSelector: example.com/copied-from
    related: &source
      source: {resource: secrets, namespace: "${variables.from}", name: "${object.metadata.name}"}
    when: object.metadata.labels['example.com/copied-from'] == variables.from && !variables.consent.hasValue()
    for: 3d
    actions:
      - delete: {}

  - name: copied-secret-retyped
    description: Deletes a copy whose source now has another type. A type cannot be changed, so the first rule makes it anew.
    resource: secrets
    match: *copies
    related: *source
    when: >-
      object.metadata.labels['example.com/copied-from'] == variables.from && variables.consent.hasValue() &&
      object.?type.orValue('Opaque') != related.source[0].?type.orValue('Opaque')
    actions:
      - delete: {}
