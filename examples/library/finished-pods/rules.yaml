rules:
  - name: evicted-pods
    description: Deletes a Pod an hour after the kubelet evicted it.
    dryRun: true
    resource: pods
    variables: &variables
      # Jobs, workflow engines and operators read results from their finished Pods.
      disposable: >-
        object.metadata.?ownerReferences.orValue([]).all(o,
          o.apiVersion == 'apps/v1' && o.kind in ['ReplicaSet', 'DaemonSet', 'StatefulSet'])
    when: object.status.phase == 'Failed' && object.status.?reason.orValue('') == 'Evicted' && variables.disposable
    # A Pod does not reliably record when it was evicted.
    for: 1h
    actions:
      - delete: {}

  - name: completed-pods
    description: Deletes a Pod, and so its logs, a day after it ran to completion.
    dryRun: true
    resource: pods
    variables: *variables
    when: object.status.phase == 'Succeeded' && variables.disposable
    for: 1d
    actions:
      - delete: {}
