params:
  after:
    default: 1d
    description: How long the workload must have been gone.
rules:
  - name: dangling-hpas
    description: Deletes a HorizontalPodAutoscaler whose Deployment or StatefulSet has been gone for a day.
    dryRun: true
    resource: horizontalpodautoscalers.v2.autoscaling
    related:
      workloads:
        resource: [deployments.apps, statefulsets.apps]
        name: ${object.spec.scaleTargetRef.name}
        where: item.kind == object.spec.scaleTargetRef.kind
    variables:
      # Any other kind of target is not looked up, so it would always seem to be gone.
      knownTarget: >-
        object.spec.scaleTargetRef.?apiVersion.orValue('') == 'apps/v1' &&
        object.spec.scaleTargetRef.kind in ['Deployment', 'StatefulSet']
    when: variables.knownTarget && !managed(object) && size(related.workloads) == 0
    for: ${params.after}
    actions:
      - delete: {}
