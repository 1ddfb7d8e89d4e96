# Workloads opt in with the label recycle=true in their pod template.
# The Pod's emptyDir volumes are lost with it.
params:
  selector:
    default: recycle=true
    description: The labels by which a Pod opts in.
  after:
    default: 7d
    description: How old a Pod must be.
  every:
    default: 5m
    description: The least time between two evictions.
rules:
  - name: recycle-pods
    description: Evicts Pods that are a week old, one every five minutes, while their workload is healthy.
    dryRun: true
    resource: pods
    match:
      labelSelector: ${params.selector}
    variables:
      owners: object.metadata.?ownerReferences.orValue([])
      # Nothing replaces a bare Pod, and a Job would start over.
      replaceable: size(variables.owners) == 1 && variables.owners[0].kind in ['ReplicaSet', 'StatefulSet']
      pinned: >-
        object.metadata.?annotations[?'cluster-autoscaler.kubernetes.io/safe-to-evict'].orValue('') == 'false' ||
        'karpenter.sh/do-not-disrupt' in object.metadata.?annotations.orValue({})
    related:
      # It has a second replica, and all are ready. A StatefulSet that holds an update back would apply it to the new Pod.
      healthyOwner:
        resource: [replicasets.apps, statefulsets.apps]
        name: ${variables.owners[0].name}
        where: >-
          item.metadata.uid == variables.owners[0].uid &&
          item.spec.replicas > 1 && item.?status.?readyReplicas.orValue(0) >= item.spec.replicas &&
          item.status.?currentRevision.orValue('') == item.status.?updateRevision.orValue('')
    when: >-
      object.?status.?phase.orValue('') == 'Running' && variables.replaceable && !variables.pinned &&
      age(object.metadata.creationTimestamp) >= duration(params.after) && size(related.healthyOwner) == 1
    limit: {deletes: 1, per: "${params.every}"}
    actions:
      # Unlike a delete, this waits for the Pod's disruption budget.
      - evict: {}
