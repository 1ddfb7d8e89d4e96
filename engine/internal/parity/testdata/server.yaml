# Rules that bring out where the API server does more than store what it is sent.
rules:
  - name: graceful
    resource: [pods, namespaces]
    match: {labelSelector: delete=graceful}
    actions: [{delete: {gracePeriodSeconds: 45}}]
  - name: foreground
    resource: configmaps
    match: {labelSelector: delete=foreground}
    actions: [{delete: {propagation: Foreground}}]
  - name: seen
    resource: [gizmos.parity.test, configmaps]
    match: {labelSelector: condition}
    actions: [{setCondition: {type: Seen, status: true, reason: Visited}}]
  - name: scale
    resource: deployments
    match: {labelSelector: scale}
    actions:
      - patch: {subresource: scale, merge: {spec: {replicas: 0}}}
      - patch: {merge: {metadata: {annotations: {scaled: "yes"}}}}
  - name: companion
    resource: gizmos.parity.test
    match: {labelSelector: companion}
    actions:
      - create:
          owned: true
          object: {apiVersion: v1, kind: Secret, metadata: {name: "${object.metadata.name}"}, stringData: {key: value}}
  - name: backup
    resource: gizmos.parity.test
    match: {labelSelector: backup}
    actions:
      - addFinalizer: parity.test/backup
      - cleanup:
          steps:
            - job: {spec: {template: {spec: {containers: [{name: backup, image: backup}]}}}}
            - http: {url: "http://hooks.test/${object.metadata.name}", okStatus: [404]}
