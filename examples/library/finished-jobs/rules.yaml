params:
  succeededAfter:
    default: 1h
    description: How long a Job stays after it has succeeded.
  failedAfter:
    default: 7d
    description: How long a Job stays after it has failed.
variables:
  # Whatever manages a Job would create it again, and so run it again. A Job with a TTL has chosen its own retention.
  abandoned: "!managed(object) && !has(object.spec.ttlSecondsAfterFinished)"
rules:
  - name: succeeded-job-retention
    description: Deletes a Job, and its Pods, an hour after it succeeded or a week after it failed.
    dryRun: true
    resource: jobs.batch
    related:
      # A container that waits for the Job by name would wait for ever in the next Pod.
      waiting:
        resource: [deployments.apps, statefulsets.apps, daemonsets.apps]
        where: object.metadata.name in commandWords(item)
    when: condition(object, 'Complete').status == 'True' && variables.abandoned && size(related.waiting) == 0
    actions:
      - deleteExpired:
          after: ${params.succeededAfter}
          since: condition(object, 'Complete').lastTransitionTime

  - name: failed-job-retention
    description: Deletes a Job, and its Pods, some time after it failed for good.
    dryRun: true
    resource: jobs.batch
    when: condition(object, 'Failed').status == 'True' && variables.abandoned
    actions:
      # A failed Job has no completionTime.
      - deleteExpired:
          after: ${params.failedAfter}
          since: condition(object, 'Failed').lastTransitionTime
