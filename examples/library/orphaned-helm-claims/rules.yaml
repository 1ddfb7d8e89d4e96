# `helm uninstall` leaves the claims of a StatefulSet behind.
# Namespaces opt in: kubectl label namespace NAME cleanup-unused=true
params:
  namespaceSelector:
    default: cleanup-unused=true
    description: The labels by which a Namespace opts in, or "*" for every Namespace.
  after:
    default: 30d
    description: How long the release must have been gone, and the claim unused.
  archiveFor:
    default: 30d
    description: How long a copy and the volume are kept. After that, the data is gone for good.
rules:
  - name: orphaned-helm-claims
    description: Deletes a PersistentVolumeClaim when its Helm release has been gone, and it has been unused, for 30 days.
    dryRun: true
    resource: persistentvolumeclaims
    match:
      namespaceSelector: ${params.namespaceSelector}
    variables:
      labels: object.metadata.?labels.orValue({})
      annotations: object.metadata.?annotations.orValue({})
      # Helm annotates what it creates. A StatefulSet's claim has only the labels of its selector, and ends in an ordinal.
      release: >-
        variables.annotations[?'meta.helm.sh/release-name'].orValue(
          object.metadata.name.matches('-[0-9]+$') ? variables.labels[?'app.kubernetes.io/instance'].orValue('') : '')
      # Any mark but Helm's is some other tool's. Argo CD and `helm template | kubectl apply` install a chart without a release.
      kept: >-
        variables.labels[?'app.kubernetes.io/managed-by'].orValue('Helm') != 'Helm' || has(object.metadata.ownerReferences) ||
        'kubectl.kubernetes.io/last-applied-configuration' in variables.annotations ||
        toolKeys(object).exists(key, !key.matches('^(app.kubernetes.io/|meta.helm.sh/|helm.sh/chart$)'))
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
      # A volume names its own claim. A clone needs its source only until it is bound.
      users:
        resource: "*"
        mentions: true
        where: item.kind != 'PersistentVolume' && (item.kind != 'PersistentVolumeClaim' || item.?status.?phase.orValue('') != 'Bound')
    when: >-
      variables.release != '' && !variables.kept &&
      size(related.revisions) == 0 && size(related.parts) == 0 && size(related.users) == 0
    for: ${params.after}
    limit: {haltAbove: 10, within: 1h}
    actions:
      - delete: {archive: "${params.archiveFor}"}
