params:
  evictedAfter:
    default: 1h
    description: How long a Pod stays that was evicted, or that its node stopped.
  completedAfter:
    default: 1d
    description: How long a Pod stays that has run to completion.
variables:
  # Jobs, workflow engines and operators read results from their finished Pods.
  # Whatever manages a bare Pod would create it again, and so run it again.
  disposable: >-
    has(object.metadata.ownerReferences)
      ? object.metadata.ownerReferences.all(o,
          o.apiVersion == 'apps/v1' && o.kind in ['ReplicaSet', 'DaemonSet', 'StatefulSet'])
      : !managed(object)
rules:
  - name: evicted-pods
    description: Deletes a Pod an hour after the kubelet evicted it or, if a workload owns it, ended it in any other way.
    dryRun: true
    resource: pods
    # A workload's containers are restarted when they crash, so only the node can have failed its Pod.
    when: >-
      object.?status.?phase.orValue('') == 'Failed' && variables.disposable &&
      (has(object.metadata.ownerReferences) || object.status.?reason.orValue('') == 'Evicted')
    # A Pod does not reliably record when it was evicted.
    for: ${params.evictedAfter}
    actions:
      - delete: {}

  - name: completed-pods
    description: Deletes a Pod, and so its logs, a day after it ran to completion.
    dryRun: true
    resource: pods
    when: object.?status.?phase.orValue('') == 'Succeeded' && variables.disposable
    for: ${params.completedAfter}
    actions:
      - delete: {}
