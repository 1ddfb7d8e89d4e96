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
            - "!('kubetend.io/day-replicas' in object.metadata.labels)"

  - name: a workload that opts out overnight still comes back
    steps:
      - advance: 10h
      - patch: {Deployment dev/web: {labels: {scale-down: null}}}
      - assert: {Deployment dev/web: object.spec.replicas == 0}
      - advance: 12h
      - assert: {Deployment dev/web: object.spec.replicas == 3}

  - name: what is deployed at night stays up for half an hour
    steps:
      - advance: 10h
      - apply: {Deployment dev/pr-7: *workload}
      - advance: 29m
      - assert: {Deployment dev/pr-7: object.spec.replicas == 3}
      - advance: 2m
      - assert: {Deployment dev/pr-7: object.spec.replicas == 0}

  - name: a rollback at night, which replaces the annotations, does not lose the size
    steps:
      - advance: 10h
      - patch: {Deployment dev/web: {metadata: {annotations: null}}}
      - advance: 12h
      - assert: {Deployment dev/web: object.spec.replicas == 3}

  - name: a size that version 0.1 noted is restored
    objects:
      Deployment dev/web: {annotations: {kubetend.io/day-replicas: "2"}, spec: {replicas: 0}}
    steps:
      - assert: {Deployment dev/web: object.spec.replicas == 2}

  - name: a workload that is marked as ignored at night is reported
    steps:
      - advance: 10h
      - patch: {Deployment dev/web: {annotations: {kubetend.io/ignore: "true"}}}
      - did: [event Namespace dev: web is ignored. Scale it to 3]

  - name: a namespace sets its own hours, days and time zone
    now: 2026-01-09T12:00:00-05:00 # A Friday.
    objects:
      Namespace dev:
        annotations: {scale-down/night: "18:30-08:15", scale-down/workdays: MON-FRI, scale-down/time-zone: America/New_York}
    steps:
      - advance: 2026-01-09T18:29:00-05:00
      - actions: []
      - advance: 1m
      - actions: [patch Deployment dev/web: '"replicas":0']
      - advance: 2026-01-12T08:14:00-05:00
      - actions: []
      - advance: 1m
      - actions: [patch Deployment dev/web: '"replicas":3']

  - name: a schedule that does not parse scales nothing down
    objects:
      Namespace dev: {annotations: {scale-down/time-zone: Europe/Berlim}}
    steps:
      - advance: 1d
      - errors: [Berlim]
      - actions: []

  - name: the weekend is off, also with a night that starts after midnight
    now: 2026-01-08T12:00:00Z
    params: {night: "03:00-09:00", workdays: MON-FRI, timeZone: UTC}
    objects:
      Deployment qa/api: &api {<<: *workload, spec: {<<: *spec, replicas: 2}}
    steps:
      - advance: 2026-01-11T12:00:00Z
      - assert: {Deployment qa/api: object.spec.replicas == 0}
      - advance: 2026-01-12T09:00:00Z
      - assert: {Deployment qa/api: object.spec.replicas == 2}

  - name: what is deployed on a Saturday sleeps until Monday
    now: 2026-01-10T10:00:00Z
    params: {workdays: MON-FRI}
    objects:
      Deployment qa/api: *api
    steps:
      - advance: 31m
      - assert: {Deployment qa/api: object.spec.replicas == 0}
