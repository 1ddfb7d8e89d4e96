objects:
  - cluster/crds.yaml
  - Deployment openshift-machine-api/machine-api-operator:
      spec:
        replicas: 1
        selector: {matchLabels: {app: machine-api}}
        template:
          metadata: {labels: {app: machine-api}}
          spec:
            containers:
              - {name: operator, image: operator, env: [{name: RELEASE_VERSION, value: 4.20.0}]}
              - {name: controllers, image: controllers, env: [{name: RELEASE_VERSION, value: 4.20.0}]}
              - {name: proxy, image: proxy}

tests:
  - name: a first installation is Progressing until the Deployment has rolled out
    steps:
      - did:
          - create ClusterOperator machine-api
          - event Deployment openshift-machine-api/machine-api-operator: "Normal Upgrading Moving to operator: 4.20.0, controllers: 4.20.0"
      - assert:
          ClusterOperator machine-api:
            - object.spec == {}
            - object.metadata.annotations['openshift.io/required-scc'] == 'restricted-v2'
            - condition(object, 'Progressing').status == 'True'
            - "condition(object, 'Progressing').message == 'Moving to operator: 4.20.0, controllers: 4.20.0'"
            - condition(object, 'Degraded').status == 'False'
            - condition(object, 'Available').status == 'False'
            - condition(object, 'Available').reason == 'Initializing'
            - condition(object, 'Upgradeable').status == 'True'
            - "!has(object.status.versions)"
      - patch: &rolledOut
          Deployment openshift-machine-api/machine-api-operator:
            status: &healthy {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
      - did:
          - setCondition ClusterOperator machine-api: Available=True
          - patch ClusterOperator machine-api: versions
      - assert:
          ClusterOperator machine-api:
            - condition(object, 'Progressing').status == 'False'
            - condition(object, 'Degraded').status == 'False'
            - condition(object, 'Upgradeable').status == 'True'
            - object.status.versions.map(v, v.name + ' ' + v.version) == ['operator 4.20.0', 'controllers 4.20.0']

  - name: a failure at first sight leaves the defaults, and says why
    objects:
      Deployment openshift-machine-api/machine-api-operator:
        status:
          observedGeneration: 1
          conditions: &stalled [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded, message: timed out}]
    steps:
      - assert:
          ClusterOperator machine-api:
            - condition(object, 'Progressing').status == 'True'
            - condition(object, 'Progressing').reason == 'Initializing'
            - condition(object, 'Available').status == 'False'
            - condition(object, 'Degraded').status == 'True'

  - name: a failed upgrade is Degraded, keeps the old versions, and can still finish
    steps:
      - patch: *rolledOut
      - patch:
          Deployment openshift-machine-api/machine-api-operator:
            spec:
              template:
                spec:
                  containers: [{name: operator, image: operator, env: [{name: RELEASE_VERSION, value: 4.21.0}]}]
      # The status still describes the old spec, and must not pass for a rollout.
      - assert:
          ClusterOperator machine-api:
            - "condition(object, 'Progressing').message == 'Moving to operator: 4.21.0'"
            - object.status.versions[0].version == '4.20.0'
      - patch:
          Deployment openshift-machine-api/machine-api-operator:
            status: {observedGeneration: 2, replicas: 2, conditions: *stalled}
      - did:
          - event Deployment openshift-machine-api/machine-api-operator: "Warning Degraded Upgrade to operator: 4.21.0 failed: timed out"
      - assert:
          ClusterOperator machine-api:
            - condition(object, 'Degraded').status == 'True'
            - "condition(object, 'Degraded').message == 'Upgrade to operator: 4.21.0 failed: timed out'"
            - condition(object, 'Available').status == 'True'
            - condition(object, 'Progressing').status == 'True'
            - condition(object, 'Upgradeable').status == 'True'
            - object.status.versions[0].version == '4.20.0'
      - patch:
          Deployment openshift-machine-api/machine-api-operator:
            status: {replicas: 1, conditions: null}
      - assert:
          ClusterOperator machine-api:
            - condition(object, 'Degraded').status == 'False'
            - condition(object, 'Progressing').status == 'False'
            - object.status.versions.map(v, v.version) == ['4.21.0']

  - name: a failed resync is Degraded, and leaves Available and Progressing
    steps:
      - patch: *rolledOut
      - patch:
          Deployment openshift-machine-api/machine-api-operator:
            status:
              availableReplicas: 0
              conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, message: quota exceeded}]
      - did:
          - event Deployment openshift-machine-api/machine-api-operator: Warning Degraded Resync of
      - assert:
          ClusterOperator machine-api:
            - condition(object, 'Degraded').status == 'True'
            - "condition(object, 'Degraded').message.endsWith('failed: quota exceeded')"
            - condition(object, 'Available').status == 'True'
            - condition(object, 'Progressing').status == 'False'

  - name: relatedObjects follows the Deployment, and is put back when changed
    steps:
      - patch: {ClusterOperator machine-api: {status: {relatedObjects: []}}}
      - assert:
          ClusterOperator machine-api: object.status.relatedObjects.map(o, o.name) == ['openshift-machine-api', 'machine-api-operator', 'default']
      - patch:
          Deployment openshift-machine-api/machine-api-operator: {spec: {template: {spec: {serviceAccountName: operator}}}}
      - assert:
          ClusterOperator machine-api: object.status.relatedObjects[2].name == 'operator'

  - name: there are no writes at rest, and the ClusterOperator returns only while the Deployment exists
    objects:
      Deployment openshift-machine-api/machine-api-operator: {status: *healthy}
    steps:
      - actions: &complete
          - create ClusterOperator machine-api
          - patch ClusterOperator machine-api: relatedObjects
          - setCondition ClusterOperator machine-api: Upgradeable=True
          - setCondition ClusterOperator machine-api: Progressing=False
          - setCondition ClusterOperator machine-api: Available=True
          - setCondition ClusterOperator machine-api: Degraded=False
          - patch ClusterOperator machine-api: versions
      - advance: 1d
      - actions: []
      - delete: ClusterOperator machine-api
      - actions: *complete
      - delete: Deployment openshift-machine-api/machine-api-operator
      - delete: ClusterOperator machine-api
      - gone: ClusterOperator machine-api
