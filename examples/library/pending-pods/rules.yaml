params:
  after:
    default: 1d
    description: How long the Pod must have been Pending.
rules:
  - name: long-pending-pods
    description: Deletes a Pod without an owner that has been unable to start for a day.
    dryRun: true
    resource: pods
    # An owner or manager would replace the Pod with one just as stuck, or count it as
    # a failure. A gate or a batch scheduler keeps a Pod in a queue on purpose. A Pod
    # is also Pending while an init container is at work.
    when: >-
      object.?status.?phase.orValue('') == 'Pending' &&
      !managed(object) &&
      !has(object.spec.schedulingGates) &&
      object.spec.?schedulerName.orValue('default-scheduler') == 'default-scheduler' &&
      !object.status.?initContainerStatuses.orValue([]).exists(c, c.?state.?running.hasValue())
    # Not the Pod's age: an old Pod can be Pending again for a moment when its node restarts.
    for: ${params.after}
    actions:
      - delete: {}
