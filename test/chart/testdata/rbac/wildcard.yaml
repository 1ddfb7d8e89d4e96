rules:
  - name: anything
    resource: "*"
    match: {namespaceSelector: {a: b}}
    actions:
      - patch: {subresource: status, merge: {status: {seen: true}}}
