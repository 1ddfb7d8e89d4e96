# Namespaces opt in: kubectl label namespace NAME cleanup-unused=true
params:
  namespaceSelector:
    default: cleanup-unused=true
    description: The labels by which a Namespace opts in, or "*" for every Namespace.
  after:
    default: 30d
    description: How long it must have been unused.
  archiveFor:
    default: 30d
    description: How long a copy and the volume are kept. After that, the data is gone for good.
rules:
  - name: unused-pvcs
    description: Deletes a PersistentVolumeClaim that nothing has referred to for 30 days.
    dryRun: true
    resource: persistentvolumeclaims
    match:
      namespaceSelector: ${params.namespaceSelector}
    related:
      # A volume names its own claim. A clone needs its source only until it is bound.
      users:
        resource: "*"
        mentions: true
        where: item.kind != 'PersistentVolume' && (item.kind != 'PersistentVolumeClaim' || item.?status.?phase.orValue('') != 'Bound')
    when: "!managed(object) && size(toolKeys(object)) == 0 && size(related.users) == 0"
    for: ${params.after}
    # More than ten in an hour looks like an accident, such as workloads lost in a restore.
    limit: {haltAbove: 10, within: 1h}
    actions:
      - delete: {archive: "${params.archiveFor}"}
