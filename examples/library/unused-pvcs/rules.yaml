# The archive keeps a claim's volume for 30 days. After that, the data is gone for good.
# So namespaces opt in: kubectl label namespace NAME cleanup-unused=true
rules:
  - name: unused-pvcs
    # scan: waste: no Pod or workload refers to it
    description: Deletes a PersistentVolumeClaim that nothing has referred to for 30 days.
    dryRun: true
    resource: persistentvolumeclaims
    match:
      namespaceSelector: {cleanup-unused: "true"} # scan: opt-in
      labelSelector: "!app.kubernetes.io/managed-by,!app.kubernetes.io/instance,!argocd.argoproj.io/instance,!kustomize.toolkit.fluxcd.io/name"
    related:
      # A StatefulSet uses the claims of every ordinal, however far it is scaled down. A custom object, such
      # as a stopped virtual machine, uses those that it mentions. A clone needs its source until it is bound.
      users:
        resource: "*"
        uses: true
        where: item.kind != 'PersistentVolumeClaim' || item.?status.?phase.orValue('') != 'Bound'
    variables:
      managed: >-
        has(object.metadata.ownerReferences) ||
        object.metadata.?finalizers.orValue([]).exists(f, f != 'kubernetes.io/pvc-protection') ||
        object.metadata.?annotations.orValue({}).exists(key, key.matches('argoproj|helm[.]sh|fluxcd'))
    when: "!variables.managed && size(related.users) == 0"
    for: 30d
    # More than ten in an hour looks like an accident, such as workloads lost in a restore.
    limit: {haltAbove: 10, within: 1h}
    actions:
      - delete: {archive: 30d}
