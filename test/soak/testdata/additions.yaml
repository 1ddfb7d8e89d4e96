# Rules that archive and prune.
rules:
  - name: archived
    resource: reports.soak.example.com
    actions:
      - deleteExpired:
          at: object.spec.?expires
          archive: 30s

  - name: stored
    resource: persistentvolumeclaims
    match: {namespaces: [storage]}
    when: object.status.?phase.orValue('') == 'Bound'
    actions:
      - delete: {archive: 8s}

  - name: seats
    resource: teams.soak.example.com
    actions:
      - id: seats
        forEach: object.spec.members
        apply:
          prune: true
          object:
            apiVersion: soak.example.com/v1
            kind: Seat
            metadata:
              name: ${object.metadata.name}-${item}
            spec:
              team: ${object.metadata.name}
              member: ${item}
              role: ${object.spec.role}
