# A forced delete removes the Pod from the API without word from its node, where it may still be running.
params:
  after:
    default: 1h
    description: How long after its grace period a Pod must still be there.
rules:
  - name: stuck-terminating-pods
    description: Force-deletes a stateless Pod that is still terminating an hour after its grace period ended.
    dryRun: true
    resource: pods
    variables:
      # These owners accept that a replacement runs beside the Pod. A StatefulSet does not.
      replaceable: >-
        object.metadata.?ownerReferences.orValue([]).all(o,
          o.apiVersion == 'apps/v1' && o.kind in ['ReplicaSet', 'DaemonSet'])
      holdsData: object.spec.?volumes.orValue([]).exists(v, has(v.persistentVolumeClaim) || has(v.ephemeral))
    # A Pod's deletionTimestamp is the end of its grace period. Force does not get past a finalizer.
    when: >-
      has(object.metadata.deletionTimestamp) &&
      !has(object.metadata.finalizers) &&
      variables.replaceable && !variables.holdsData &&
      age(object.metadata.deletionTimestamp) >= duration(params.after)
    actions:
      - delete: {gracePeriodSeconds: 0}
