# Deleting the Service releases its address, and a restored one gets another.
# So namespaces opt in: kubectl label namespace NAME cleanup-unused=true
params:
  namespaceSelector:
    default: cleanup-unused=true
    description: The labels by which a Namespace opts in, or "*" for every Namespace.
  after:
    default: 7d
    description: How long it must have selected nothing.
  archiveFor:
    default: 30d
    description: How long a copy is kept.
rules:
  - name: idle-load-balancers
    description: Archives and deletes a LoadBalancer Service that has selected no Pod or workload for a week.
    dryRun: true
    resource: services
    match:
      namespaceSelector: ${params.namespaceSelector}
    variables:
      selector: object.?spec.?selector.orValue({})
      pairs: variables.selector.transformList(key, value, key + '=' + value)
      # Without a selector, something else supplies the endpoints. A stopped virtual machine has no Pod.
      ofPods: size(variables.selector) > 0 && !variables.selector.exists(key, key.contains('kubevirt.io'))
    related:
      pods:
        resource: pods
        labelSelector: ${variables.selector}
        where: "!(item.?status.?phase.orValue('') in ['Succeeded', 'Failed'])"
      # A workload that is scaled to zero will want its address again. One label in common with the
      # selector is enough: operators add labels to Pods, such as the one that marks a leader.
      workloads:
        resource: [deployments.apps, replicasets.apps, statefulsets.apps, daemonsets.apps]
        where: >-
          variables.pairs.exists(pair,
            pair in item.spec.template.?metadata.?labels.orValue({}).transformList(key, value, key + '=' + value))
    when: >-
      object.?spec.?type.orValue('') == 'LoadBalancer' && variables.ofPods && !managed(object) &&
      size(related.pods) == 0 && size(related.workloads) == 0
    for: ${params.after}
    limit: {haltAbove: 5, within: 1h}
    actions:
      - delete: {archive: "${params.archiveFor}"}
