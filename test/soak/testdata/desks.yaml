# A rule that people edit. It sets no safeguard. A desk has its member's name, so it can move between projects.
  - name: desks
    resource: projects.soak.example.com
    match: {labelSelector: floor}
    actions:
      - id: desks
        forEach: object.spec.?members.orValue([])
        apply:
          owned: true
          prune: true
          object:
            apiVersion: soak.example.com/v1
            kind: Desk
            metadata:
              name: ${item}
