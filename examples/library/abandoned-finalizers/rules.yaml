# Check the names with `tend explain` while the operator is installed: a misspelt one looks like an uninstall.
# Whatever the operator would have cleaned up stays behind.
params:
  finalizer:
    description: The operator's finalizer.
    example: operator.example.com/cleanup
  namespace:
    description: The namespace of the operator's Deployment.
    example: widget-system
  deployment:
    description: The name of that Deployment.
    example: widget-operator
  after:
    default: 1h
    description: How long the operator must have been gone. This outlasts a reinstall.
rules:
  - name: abandoned-finalizers
    description: Removes the finalizer of an uninstalled operator from objects that it has blocked for an hour.
    dryRun: true
    # A type is no parameter. In a copy, name the operator's own, and tend needs no access to the others.
    resource: "*"
    related:
      # An operator that is scaled to zero or crashing is still installed.
      operator:
        resource: deployments.apps
        namespace: ${params.namespace}
        name: ${params.deployment}
    when: >-
      has(object.metadata.deletionTimestamp) && params.finalizer in object.metadata.?finalizers.orValue([]) &&
      size(related.operator) == 0
    for: ${params.after}
    actions:
      - cleanup:
          finalizer: ${params.finalizer}
          steps:
            - id: warn
              event:
                type: Warning
                reason: FinalizerAbandoned
                message: The operator is not installed, so its cleanup did not run.
