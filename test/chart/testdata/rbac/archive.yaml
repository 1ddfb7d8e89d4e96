rules:
  - name: object
    resource: configmaps
    actions: [{delete: {archive: 1d}}]
  - name: namespace
    resource: namespaces
    match: {names: [pr-*]}
    actions: [{deleteExpired: {after: 1h, archive: {keepFor: 1d, secrets: true}}}]
  - name: revisions
    resource: deployments
    actions: [{delete: {archive: 1d}}]
