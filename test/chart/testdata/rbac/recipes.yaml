params:
  wait: 0s
  keep: {default: 7d, description: How long a copy is kept.}
  where: [a]
variables:
  team: namespaceObject.metadata.labels.team
  ours: variables.team == 'web'
rules:
  - use: finished-jobs
    when: variables.ours
  - use: pending-pods
    with: {after: "${params.wait}"}
    match: {namespaces: "${params.where}"}
  - use: dangling-hpas
  - name: own
    resource: services
    for: ${params.wait}
    actions: [delete: {archive: "${params.keep}"}]
