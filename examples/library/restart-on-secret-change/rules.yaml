# Secrets opt in: kubectl label secret NAME restart-on-change=true
rules:
  - name: restart-on-secret-change
    description: Restarts the workloads that use a Secret when its data changes.
    dryRun: true
    resource: secrets
    match:
      labelSelector: {restart-on-change: "true"}
    variables:
      # One annotation for each Secret. A Secret's name can be too long for a key.
      key: >-
        'kubetend.io/secret-' + hash(object.metadata.name)
      # The UID salts the digest, which anyone who may read the workload can see.
      digest: hash([object.metadata.uid, object.?data.orValue({})])
    related:
      unseen:
        resource: &workloads [deployments.apps, statefulsets.apps, daemonsets.apps]
        uses: true
        where: >-
          !has(item.metadata.ownerReferences) &&
          !(variables.key in item.metadata.?annotations.orValue({}))
      outdated:
        resource: *workloads
        uses: true
        where: >-
          !has(item.metadata.ownerReferences) &&
          item.metadata.?annotations[?variables.key].orValue(variables.digest) != variables.digest
    actions:
      # A first sight is only noted, so turning the rule on restarts nothing.
      - patch:
          target: unseen
          merge:
            metadata: &note
              annotations:
                ${variables.key}: ${variables.digest}
      - patch:
          target: outdated
          merge:
            metadata: *note
            spec:
              template:
                metadata: *note
