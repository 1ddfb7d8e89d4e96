rules:
  - name: rabbitmq-teardown
    description: Tells a deleted cluster's Pods to skip their pre-stop checks, then deletes its StatefulSet.
    resource: rabbitmqclusters.rabbitmq.com
    related:
      # `owned` compares UIDs, so the StatefulSet of a namesake is not found.
      server:
        resource: statefulsets.apps
        name: ${object.metadata.name}-server
        owned: true
      pods:
        resource: pods
        labelSelector:
          app.kubernetes.io/name: ${object.metadata.name}
    actions:
      - addFinalizer: deletion.finalizers.rabbitmqclusters.rabbitmq.com
      - cleanup:
          # Both steps only speed up garbage collection, so neither may block the deletion.
          steps:
            - when: size(related.server) > 0
              onError: continue
              patch:
                target: pods
                merge:
                  metadata:
                    labels:
                      skipPreStopChecks: "true"
            - onError: continue
              delete: {target: server}
