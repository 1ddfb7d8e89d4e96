# Namespaces opt in: kubectl label namespace NAME delete-when-empty=true
# tend needs a ClusterRole for this: a namespace that holds its Role is not empty.
params:
  selector:
    default: delete-when-empty=true
    description: The labels by which a Namespace opts in.
  after:
    default: 7d
    description: How long it must have been empty.
  ignored:
    default: [ServiceAccount/default, ConfigMap/kube-root-ca.crt, ConfigMap/istio-ca-root-cert]
    description: What the cluster puts into each namespace, as KIND/NAME.
  archiveFor:
    default: 30d
    description: How long a copy is kept.
rules:
  - name: empty-namespaces
    description: Archives and deletes a Namespace that has held nothing for a week.
    dryRun: true
    resource: namespaces
    match:
      excludeNamespaces: [default]
      labelSelector: ${params.selector}
    related:
      contents:
        resource: "*"
        where: "!(item.kind + '/' + item.metadata.name in params.ignored)"
    when: "!managed(object) && size(related.contents) == 0"
    for: ${params.after}
    # Many at once look like a restore that brought back only the Namespaces.
    limit: {haltAbove: 10, within: 1h}
    actions:
      - delete: {archive: "${params.archiveFor}"}
