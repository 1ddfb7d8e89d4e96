upstreamCRDs: [clusteroperators.config.openshift.io]
steps:
  - claim: The ClusterOperator is created, gets its defaults, and is Progressing with an Event.
    start: live
    event: [Normal Upgrading Deployment machine-api-operator, "operator: 4.20.0"]
    holds:
      ClusterOperator machine-api:
        - object.spec == {}
        - object.metadata.annotations['openshift.io/required-scc'] == 'restricted-v2'
        - condition(object, 'Progressing').status == 'True'
        - "condition(object, 'Progressing').message.contains('operator: 4.20.0')"
        - condition(object, 'Degraded').status == 'False'
        - condition(object, 'Available').status == 'False'
        - condition(object, 'Available').reason == 'Initializing'
        - &upgradeable condition(object, 'Upgradeable').status == 'True'
        - "!has(object.status.versions)"
        - size(object.status.relatedObjects) == 3

  - claim: Once the Deployment has rolled out it is Available, and only then are the versions written.
    patch:
      Deployment openshift-machine-api/machine-api-operator:
        status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
    wrote: [[patch clusteroperators, Running operator], [patch clusteroperators, '"versions"']]
    holds:
      ClusterOperator machine-api:
        - &available condition(object, 'Available').status == 'True'
        - &settled condition(object, 'Progressing').status == 'False'
        - &healthy condition(object, 'Degraded').status == 'False'
        - *upgradeable
        - &oldVersion "object.status.versions == [{'name': 'operator', 'version': '4.20.0'}]"

  - claim: At rest there are no writes, although the schema drops observedGeneration.
    start: live
    quiet: true

  - claim: A failed resync is Degraded with a Warning Event; Available and Progressing stay.
    patch:
      Deployment openshift-machine-api/machine-api-operator:
        status:
          availableReplicas: 0
          conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, message: quota exceeded}]
    event: [Warning Degraded, Resync of, quota exceeded]
    holds:
      ClusterOperator machine-api:
        - &degraded condition(object, 'Degraded').status == 'True'
        - condition(object, 'Degraded').message.matches('^Resync .* quota exceeded$')
        - *available
        - *settled
        - *upgradeable

  - claim: It recovers.
    patch:
      Deployment openshift-machine-api/machine-api-operator:
        status: {availableReplicas: 1, conditions: null}
    holds:
      ClusterOperator machine-api: [*healthy]

  - claim: A new version is Progressing, and relatedObjects follows the Deployment.
    patch:
      Deployment openshift-machine-api/machine-api-operator:
        spec:
          template:
            spec:
              serviceAccountName: operator
              containers: [{name: operator, image: operator, env: [{name: RELEASE_VERSION, value: 4.21.0}]}]
    event: [Normal Upgrading, "operator: 4.21.0"]
    holds:
      ClusterOperator machine-api:
        - &progressing condition(object, 'Progressing').status == 'True'
        - object.status.relatedObjects[2].name == 'operator'
        - *oldVersion

  - claim: A failed upgrade says so; Available, Progressing and the versions stay.
    patch:
      Deployment openshift-machine-api/machine-api-operator:
        status:
          observedGeneration: 2
          replicas: 2
          conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded, message: timed out}]
    event: [Warning Degraded, Upgrade to, timed out]
    holds:
      ClusterOperator machine-api: [*degraded, *available, *progressing, *upgradeable, *oldVersion]

  - claim: A status write that fails is reported.
    fail: {verbs: patch, resources: clusteroperators}
    patch:
      Deployment openshift-machine-api/machine-api-operator:
        status: {replicas: 1, conditions: null}
    logged: ['"error"', ClusterOperator machine-api]

  - claim: It is retried, and the upgrade finishes.
    heal: true
    holds:
      ClusterOperator machine-api: &finished [*available, *settled, *healthy, *upgradeable, "object.status.versions[0].version == '4.21.0'"]

  - claim: A deleted ClusterOperator comes back.
    delete: [ClusterOperator machine-api]
    wrote: [[create clusteroperators]]
    holds:
      ClusterOperator machine-api: *finished
