# The campaign's rules. The checker restates them in Go, in checker/model.go.
# HOOKS stands for the address of the campaign's HTTP server.
rules:
  - name: idle
    resource: sessions.soak.example.com
    when: object.spec.idle
    for: 3s
    actions:
      - delete: {}

  - name: expired
    resource: tickets.soak.example.com
    match:
      labelSelector: managed=true
    actions:
      - deleteExpired:
          at: object.spec.?expires

  - name: unused
    resource: configmaps
    match:
      labelSelector: managed=true
    related:
      users: {resource: pods, uses: true}
    when: size(related.users) == 0
    actions:
      - deleteExpired: {after: 2s}

  - name: retention
    resource: runs.soak.example.com
    match:
      labelSelector: managed=true
    keep: {newest: 2, per: object.spec.group, by: object.spec.serial}
    actions:
      - delete: {}

  - name: teardown
    resource: databases.soak.example.com
    match:
      labelSelector: managed=true
    related:
      volumes:
        resource: volumes.soak.example.com
        labelSelector:
          database: ${object.metadata.name}
    actions:
      - addFinalizer: soak.example.com/tend
      - cleanup:
          steps:
            - http:
                url: http://HOOKS/drain/${object.metadata.uid}
            - delete: {target: volumes}
            - wait: size(related.volumes) == 0
            - http:
                url: http://HOOKS/finish/${object.metadata.uid}

  - name: seen
    resource: [sessions.soak.example.com, tickets.soak.example.com, databases.soak.example.com]
    actions:
      - setCondition:
          type: Seen
          status: true
          reason: Observed
          message: ${object.spec.note}
