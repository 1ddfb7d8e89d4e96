# Put in your operator's type, finalizer, namespace and Deployment. Check them
# with `tend explain` while it is installed: a misspelt name looks like an uninstall.
# Whatever the operator would have cleaned up stays behind.
rules:
  - name: abandoned-finalizers
    description: Removes the finalizer of an uninstalled operator from objects that it has blocked for an hour.
    dryRun: true
    resource: widgets.operator.example.com
    related:
      # An operator that is scaled to zero or crashing is still installed.
      operator:
        resource: deployments.apps
        namespace: widget-system
        name: widget-operator
    when: has(object.metadata.deletionTimestamp) && size(related.operator) == 0
    # Outlasts a reinstall.
    for: 1h
    actions:
      - cleanup:
          finalizer: operator.example.com/cleanup
          steps:
            - event:
                type: Warning
                reason: FinalizerAbandoned
                message: The operator is not installed, so its cleanup did not run.
