# Workloads opt in: kubectl label deployment NAME scale-down=nightly
rules:
  - name: night-scale-down
    description: Scales a workload to zero at 20:00, and notes its size in the same write.
    dryRun: true
    resource: [deployments.apps, statefulsets.apps]
    match:
      labelSelector: {scale-down: nightly}
    variables:
      # Kubernetes deletes the claims of such a StatefulSet when it is scaled down.
      losesData: object.spec.?persistentVolumeClaimRetentionPolicy.?whenScaled.orValue('') == 'Delete'
    # Once a night: the note stays until morning, so whoever scales up again is left in peace.
    when: >-
      object.spec.replicas > 0 && !has(object.metadata.ownerReferences) && !variables.losesData &&
      !('kubetend.io/day-replicas' in object.metadata.?annotations.orValue({}))
    # Ends an hour early, so that the two windows do not overlap when the clocks go forward.
    window: {cron: "0 20 * * *", duration: 10h, timeZone: Europe/Berlin}
    actions:
      - patch:
          merge:
            metadata:
              annotations:
                kubetend.io/day-replicas: ${string(object.spec.replicas)}
            spec:
              replicas: 0

  - name: morning-scale-up
    description: Restores the noted size at 07:00, unless someone has scaled the workload since.
    dryRun: true
    resource: [deployments.apps, statefulsets.apps]
    # No selector: a workload that loses its label overnight must still come back.
    when: >-
      'kubetend.io/day-replicas' in object.metadata.?annotations.orValue({})
    window: {cron: "0 7 * * *", duration: 13h, timeZone: Europe/Berlin}
    actions:
      - patch:
          merge:
            metadata:
              annotations:
                kubetend.io/day-replicas: null
            spec:
              replicas: >-
                ${object.spec.replicas > 0
                  ? object.spec.replicas
                  : int(object.metadata.annotations['kubetend.io/day-replicas'])}
