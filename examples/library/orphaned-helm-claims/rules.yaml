# `helm uninstall` leaves the claims of a StatefulSet behind.
# The archive keeps a claim's volume for 30 days. After that, the data is gone for good.
# So namespaces opt in: kubectl label namespace NAME cleanup-unused=true
rules:
  - name: orphaned-helm-claims
    # scan: waste: its Helm release is gone, and nothing refers to it
    description: Deletes a PersistentVolumeClaim when its Helm release has been gone, and it has been unused, for 30 days.
    dryRun: true
    resource: persistentvolumeclaims
    match:
      namespaceSelector: {cleanup-unused: "true"} # scan: opt-in
      labelSelector: "!argocd.argoproj.io/instance,!kustomize.toolkit.fluxcd.io/name,!helm.toolkit.fluxcd.io/name"
    variables:
      labels: object.metadata.?labels.orValue({})
      annotations: object.metadata.?annotations.orValue({})
      # Helm annotates what it creates. A StatefulSet's claim has only the labels of its selector, and ends in an ordinal.
      release: >-
        variables.annotations[?'meta.helm.sh/release-name'].orValue(
          object.metadata.name.matches('-[0-9]+$') ? variables.labels[?'app.kubernetes.io/instance'].orValue('') : '')
      # Argo CD and `helm template | kubectl apply` install a chart without a release.
      kept: >-
        variables.labels[?'app.kubernetes.io/managed-by'].orValue('Helm') != 'Helm' ||
        has(object.metadata.ownerReferences) ||
        object.metadata.?finalizers.orValue([]).exists(f, f != 'kubernetes.io/pvc-protection') ||
        variables.annotations.exists(key, key.matches('argoproj|fluxcd|helm.sh/(hook|resource-policy)|last-applied'))
    related:
      # In any state: `helm rollback` revives a release that was uninstalled with --keep-history.
      revisions:
        resource: [secrets, configmaps]
        namespace: ${variables.annotations[?'meta.helm.sh/release-namespace'].orValue(object.metadata.namespace)}
        labelSelector: {owner: helm, name: "${variables.release}"}
      # These show that the application is still installed, by whatever tool.
      parts:
        resource: [services, deployments.apps, statefulsets.apps]
        labelSelector: {app.kubernetes.io/instance: "${variables.release}"}
      # A StatefulSet uses the claims of every ordinal, however far it is scaled down. A custom object, such
      # as a stopped virtual machine, uses those that it mentions. A clone needs its source until it is bound.
      users:
        resource: "*"
        uses: true
        where: item.kind != 'PersistentVolumeClaim' || item.?status.?phase.orValue('') != 'Bound'
    when: >-
      variables.release != '' && !variables.kept &&
      size(related.revisions) == 0 && size(related.parts) == 0 && size(related.users) == 0
    for: 30d
    limit: {haltAbove: 10, within: 1h}
    actions:
      - delete: {archive: 30d}
