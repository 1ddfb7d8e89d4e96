# Namespaces opt in: kubectl label namespace NAME cleanup-unused=true
# To undo a delete: tend restore configmap/NAME -n NAMESPACE
params:
  namespaceSelector:
    default: cleanup-unused=true
    description: The labels by which a Namespace opts in, or "*" for every Namespace.
  after:
    default: 7d
    description: How long it must have been unused.
  plainLabels:
    default: [app, component, env, environment, team, tier, version, restart-on-change]
    description: Labels that only describe an object. Sidecars find theirs by label, so any other spares it.
  archiveFor:
    default: 30d
    description: How long a copy is kept.
rules:
  - name: unused-configmaps
    description: Archives and deletes a ConfigMap that nothing has referred to for a week.
    dryRun: true
    resource: configmaps
    match:
      namespaceSelector: ${params.namespaceSelector}
    related:
      users: {resource: "*", mentions: true}
      # A program can have the name built in.
      readers: {resource: "*", mayRead: true}
    variables:
      # Controllers put these into each namespace, or look for them there.
      wellKnown: >-
        object.metadata.name in
        ['kube-root-ca.crt', 'openshift-service-ca.crt', 'istio-ca-root-cert', 'artifact-repositories', 'ceph-csi-kms-config']
      claimed: >-
        managed(object) || size(toolKeys(object)) > 0 ||
        object.metadata.?labels.orValue({}).exists(key, !key.contains('/') && !(key in params.plainLabels))
    when: "!variables.wellKnown && !variables.claimed && size(related.users) == 0 && size(related.readers) == 0"
    for: ${params.after}
    limit: {deletes: 20, per: 1h}
    actions:
      - delete: {archive: "${params.archiveFor}"}
