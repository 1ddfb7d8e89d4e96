# Namespaces opt in: kubectl label namespace NAME cleanup-unused=true
# Whoever may read Secrets in tend's state namespace can read the archived copies.
params:
  namespaceSelector:
    default: cleanup-unused=true
    description: The labels by which a Namespace opts in, or "*" for every Namespace.
  after:
    default: 30d
    description: How long it must have been unused.
  plainLabels:
    default: [app, component, env, environment, team, tier, version, restart-on-change]
    description: Labels that only describe an object. Sidecars find theirs by label, so any other spares it.
  archiveFor:
    default: 30d
    description: How long a copy is kept.
rules:
  - name: unused-secrets
    description: Archives and deletes a Secret that nothing has referred to for 30 days.
    dryRun: true
    resource: secrets
    match:
      namespaceSelector: ${params.namespaceSelector}
    related:
      users: {resource: "*", mentions: true}
      # A program can have the name built in.
      readers: {resource: "*", mayRead: true}
    variables:
      # Every other type stays: Helm releases, service account and bootstrap tokens, and TLS keys.
      ordinary: object.type in ['Opaque', 'kubernetes.io/dockerconfigjson', 'kubernetes.io/dockercfg']
      # A StorageClass can put the name of a driver's Secret together from parts.
      forStorage: object.metadata.name.matches('csi|ceph|storage|smb|azure')
      claimed: >-
        managed(object) || size(toolKeys(object)) > 0 ||
        object.metadata.?labels.orValue({}).exists(key, !key.contains('/') && !(key in params.plainLabels))
    when: >-
      variables.ordinary && !variables.forStorage && !variables.claimed &&
      size(related.users) == 0 && size(related.readers) == 0
    for: ${params.after}
    limit: {deletes: 20, per: 1h}
    actions:
      - delete: {archive: {keepFor: "${params.archiveFor}", secrets: true}}
