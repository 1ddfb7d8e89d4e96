rules:
  - name: machine-api-operator-status
    description: Reports the state of the operator's Deployment in its ClusterOperator.
    resource: deployments.apps
    match:
      namespaces: [openshift-machine-api]
      names: [machine-api-operator]
    related:
      operator:
        resource: clusteroperators.config.openshift.io
        name: machine-api
    variables:
      # One entry for each container that states its RELEASE_VERSION.
      versions: >-
        object.spec.template.spec.containers.map(c,
          c.?env.orValue([]).filter(e, e.name == 'RELEASE_VERSION').map(e,
            {'name': c.name, 'version': e.value})).flatten()
      listed: >-
        variables.versions.map(v, v.name + ': ' + v.version).join(', ')
      upgrading: >-
        related.operator.exists(o, !sets.equivalent(o.?status.?versions.orValue([]), variables.versions))
      # A status that describes an earlier spec is neither a success nor a failure.
      observed: object.?status.?observedGeneration.orValue(0) >= object.metadata.generation
      failures: >-
        object.?status.?conditions.orValue([]).filter(c,
          (c.type == 'Progressing' && c.status == 'False') || (c.type == 'ReplicaFailure' && c.status == 'True'))
      failed: variables.observed && size(variables.failures) > 0
      failure: >-
        (variables.upgrading ? 'Upgrade to ' : 'Resync of ') + variables.listed + ' failed: ' +
        variables.failures.map(c, c.?message.orValue(c.type)).join('; ')
      rolledOut: >-
        variables.observed && !variables.failed && object.spec.replicas > 0 &&
        object.status.?replicas.orValue(0) == object.spec.replicas &&
        object.status.?updatedReplicas.orValue(0) == object.spec.replicas &&
        object.status.?availableReplicas.orValue(0) == object.spec.replicas
      progressing: variables.upgrading && !variables.rolledOut && !variables.failed
    actions:
      - create:
          object:
            apiVersion: config.openshift.io/v1
            kind: ClusterOperator
            metadata:
              name: machine-api
              annotations:
                openshift.io/required-scc: restricted-v2
            spec: {}
      - patch:
          target: operator
          subresource: status
          merge:
            status:
              relatedObjects:
                - group: ""
                  resource: namespaces
                  name: ${object.metadata.namespace}
                - group: apps
                  resource: deployments
                  namespace: ${object.metadata.namespace}
                  name: ${object.metadata.name}
                - group: ""
                  resource: serviceaccounts
                  namespace: ${object.metadata.namespace}
                  name: ${object.spec.template.spec.?serviceAccountName.orValue('default')}
      - setCondition: {target: operator, type: Upgradeable, status: "True", reason: AsExpected}

      # Under way.
      - when: variables.progressing
        setCondition:
          target: operator
          type: Progressing
          status: "True"
          reason: SyncingResources
          message: Moving to ${variables.listed}
      - when: variables.progressing
        event:
          type: Normal
          reason: Upgrading
          message: Moving to ${variables.listed}
      - when: "!variables.progressing && !variables.failed"
        setCondition: {target: operator, type: Progressing, status: "False", reason: AsExpected}

      # Failed. No entry for Available or Progressing applies, so both stay.
      - when: variables.failed
        setCondition:
          target: operator
          type: Degraded
          status: "True"
          reason: SyncingFailed
          message: ${variables.failure}
      - when: variables.failed
        event:
          type: Warning
          reason: Degraded
          message: ${variables.failure}

      # Done. The versions come last, since they tell the cluster to go on with its upgrade.
      - when: variables.rolledOut
        setCondition:
          target: operator
          type: Available
          status: "True"
          reason: AsExpected
          message: Running ${variables.listed}
      - when: variables.rolledOut
        setCondition: {target: operator, type: Degraded, status: "False", reason: AsExpected}
      - when: variables.rolledOut
        patch:
          target: operator
          subresource: status
          merge:
            status:
              versions: ${variables.versions}

      # Defaults, for whatever is still missing.
      - setCondition: {target: operator, ifMissing: true, type: Progressing, status: "True", reason: Initializing}
      - setCondition: {target: operator, ifMissing: true, type: Degraded, status: "False", reason: AsExpected}
      - setCondition: {target: operator, ifMissing: true, type: Available, status: "False", reason: Initializing}
