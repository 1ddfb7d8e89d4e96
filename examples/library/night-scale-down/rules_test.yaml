now: 2026-03-28T12:00:00+01:00 # The clocks go forward tonight.
objects:
  Deployment dev/web: &workload
    labels: {scale-down: nightly}
    spec: &spec
      replicas: 3
      selector: {matchLabels: {app: web}}
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}

tests:
  - name: down at 20:00 and back at 07:00; unlabelled, owned and stopped workloads are left alone
    objects:
      StatefulSet dev/db: *workload
      Deployment dev/always-on: {spec: *spec}
      Deployment dev/stopped: {<<: *workload, spec: {<<: *spec, replicas: 0}}
      StatefulSet dev/owned: {<<: *workload, owner: Deployment dev/operator}
      StatefulSet dev/would-lose-its-claims:
        <<: *workload
        spec: {<<: *spec, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}
    steps:
      - advance: 2026-03-28T19:59:00+01:00
      - actions: []
      - advance: 1m
      - actions:
          - patch Deployment dev/web: '"replicas":0'
          - patch StatefulSet dev/db: '"replicas":0'
      - advance: 2026-03-29T06:59:00+02:00
      - actions: []
      - advance: 1m
      - actions:
          - patch Deployment dev/web: '"replicas":3'
          - patch StatefulSet dev/db: '"replicas":3'
      - advance: 2026-03-29T19:59:00+02:00
      - actions: []

  - name: a size set by hand at night stands
    steps:
      - advance: 10h
      - patch: {Deployment dev/web: {spec: {replicas: 1}}}
      - assert: {Deployment dev/web: object.spec.replicas == 1}
      - advance: 12h
      - assert:
          Deployment dev/web:
            - object.spec.replicas == 1
            - "!('kubetend.io/day-replicas' in object.metadata.?annotations.orValue({}))"

  - name: a workload that opts out overnight still comes back
    steps:
      - advance: 10h
      - patch: {Deployment dev/web: {labels: {scale-down: null}}}
      - assert: {Deployment dev/web: object.spec.replicas == 0}
      - advance: 12h
      - assert: {Deployment dev/web: object.spec.replicas == 3}
