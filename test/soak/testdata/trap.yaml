# A rule that reloads add and take away. Every ticket has spec.owner and no other
# rule reads it, so this deletes only if it runs on a cache trimmed for the rules before.
rules:
  - name: ownerless
    resource: tickets.soak.example.com
    when: "!has(object.spec.owner)"
    actions:
      - delete: {}
