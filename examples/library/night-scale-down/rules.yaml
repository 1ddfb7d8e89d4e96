# Workloads opt in: kubectl label deployment NAME scale-down=nightly
# A namespace can set its own schedule, with the annotations scale-down/night, scale-down/workdays and scale-down/time-zone.
params:
  selector:
    default: scale-down=nightly
    description: The labels by which a workload opts in.
  night:
    default: "20:00-07:00"
    description: When the night begins and ends.
  workdays:
    default: "*"
    description: The days on which workloads wake, such as MON-FRI.
  timeZone:
    default: Europe/Berlin
    description: The time zone of these.
  grace:
    default: 30m
    description: How long a workload that is deployed at night runs, to pass its checks.
  prefix:
    default: ""
    description: Tells the notes of two uses apart. `use` sets it from its name.
variables:
  schedule: namespaceObject.metadata.?annotations.orValue({})
  zone: variables.schedule[?'scale-down/time-zone'].orValue(params.timeZone)
  days: variables.schedule[?'scale-down/workdays'].orValue(params.workdays)
  # The night's start and end, in minutes after midnight.
  night: >-
    variables.schedule[?'scale-down/night'].orValue(params.night).split('-')
      .map(t, int(t.split(':')[0]) * 60 + int(t.split(':')[1]))
  morning: "'%d %d * * %s'.format([variables.night[1] % 60, variables.night[1] / 60, variables.days])"
  dayMinutes: (variables.night[0] - variables.night[1] + 1440) % 1440
  # Version 0.1 of this recipe noted the size in an annotation.
  noted: >-
    object.metadata.?labels[?'kubetend.io/${params.prefix}day-replicas']
      .or(object.metadata.?annotations[?'kubetend.io/${params.prefix}day-replicas'])
rules:
  - name: night-scale-down
    description: Scales a workload to zero outside its namespace's working hours, and notes its size in the same write.
    dryRun: true
    resource: &workloads [deployments.apps, statefulsets.apps]
    match:
      labelSelector: ${params.selector},!kubetend.io/${params.prefix}day-replicas
    # Once a night: the note stays until morning, so whoever scales up again is left in peace.
    # Kubernetes deletes the claims of a StatefulSet with whenScaled: Delete.
    when: >-
      object.spec.replicas > 0 && !has(object.metadata.ownerReferences) &&
      object.spec.?persistentVolumeClaimRetentionPolicy.?whenScaled.orValue('') != 'Delete'
    for: ${params.grace}
    window:
      <<: &workingHours {cron: "${variables.morning}", duration: "${variables.dayMinutes}m", timeZone: "${variables.zone}"}
      outside: true
    actions:
      # The note is a label, because `kubectl rollout undo` replaces the annotations.
      - patch:
          merge:
            metadata: {labels: {"kubetend.io/${params.prefix}day-replicas": "${string(object.spec.replicas)}"}}
            spec: {replicas: 0}

  - name: morning-scale-up
    description: Restores the noted size when the night ends, unless someone has scaled the workload since.
    dryRun: true
    resource: *workloads
    # No selector: a workload that opts out overnight must still come back.
    when: variables.noted.hasValue()
    window: *workingHours
    actions:
      - patch:
          merge:
            metadata: {labels: &forget {"kubetend.io/${params.prefix}day-replicas": null}, annotations: *forget}
            spec:
              replicas: "${object.spec.replicas > 0 ? object.spec.replicas : int(variables.noted.value())}"

  - name: night-scale-down-yield
    description: Gives up tend's claim to spec.replicas, over which a server-side apply by Helm 4 would fail.
    dryRun: true
    resource: *workloads
    match:
      labelSelector: ${params.selector}
    when: yieldReplicas(object).hasValue()
    actions:
      - patch: {merge: {metadata: {managedFields: "${yieldReplicas(object).value()}"}}}

  - name: night-scale-down-stranded
    description: Warns of a workload that was marked kubetend.io/ignore at night, since no rule can scale it up.
    dryRun: true
    resource: namespaces
    related:
      stranded:
        resource: *workloads
        labelSelector: kubetend.io/${params.prefix}day-replicas
        where: item.spec.replicas == 0 && item.metadata.?annotations[?'kubetend.io/ignore'].orValue('') == 'true'
    when: size(related.stranded) > 0
    actions:
      - id: warn
        forEach: related.stranded
        event:
          type: Warning
          reason: LeftAtZero
          message: ${item.metadata.name} is ignored. Scale it to ${item.metadata.labels['kubetend.io/' + params.prefix + 'day-replicas']} by hand.
