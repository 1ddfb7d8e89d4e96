tests:
  - name: only a Pod that runs on a node is deleted gracefully
    objects:
      Pod shop/running:
        labels: &graceful {delete: graceful}
        spec: &spec {nodeName: a, containers: [{name: app, image: app}]}
      Pod shop/finished: {labels: *graceful, spec: *spec, status: {phase: Failed}}
      Pod shop/unscheduled: {labels: *graceful, spec: {<<: *spec, nodeName: null}}
      Pod shop/given: {deleted: 10m, spec: *spec}
    steps:
      - gone: [Pod shop/finished, Pod shop/unscheduled]
      - assert:
          Pod shop/running: timestamp(object.metadata.deletionTimestamp) == now + duration('45s')
          Pod shop/given: [age(object.metadata.deletionTimestamp) == duration('10m'), object.metadata.deletionGracePeriodSeconds == 30]
      - purge: Pod shop/running
      - gone: Pod shop/running

  - name: a Namespace and a foreground delete wait for other controllers
    objects:
      Namespace old: {labels: *graceful}
      ConfigMap old/content:
      ConfigMap parent: {labels: {delete: foreground}}
    steps:
      - deleting: [Namespace old, ConfigMap parent]
      - exists: ConfigMap old/content
      - assert:
          Namespace old: object.status.phase == 'Terminating'
          ConfigMap parent: object.metadata.finalizers == ['foregroundDeletion']

  - name: the generation follows the spec, and a condition follows the generation
    objects:
      Gizmo shop/a: {labels: {condition: x}, spec: {size: 1}}
    steps:
      - patch: {Gizmo shop/a: {labels: {other: x}, status: {phase: Up}}}
      - actions: [setCondition Gizmo shop/a: Seen=True Visited]
      - advance: 1h
      - patch: {Gizmo shop/a: {spec: {size: 2}}}
      - assert:
          Gizmo shop/a:
            - object.metadata.generation == 2 && condition(object, 'Seen').observedGeneration == 2
            - age(condition(object, 'Seen').lastTransitionTime) == duration('1h')

  - name: a ConfigMap cannot store a condition
    objects: {ConfigMap shop/a: {labels: {condition: x}}}
    steps:
      - errors: [cannot store conditions]
      - advance: 1d
      - actions: []

  - name: scaling and annotating each move a Deployment's generation
    objects:
      Deployment shop/web:
        labels: {scale: x}
        spec:
          replicas: 2
          selector: {matchLabels: {app: web}}
          template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}
    steps:
      - assert: {Deployment shop/web: object.spec.replicas == 0 && object.metadata.generation == 3}

  - name: a created object comes back, unless the server refuses it
    objects:
      Gizmo shop/a: {labels: {companion: x}}
      ConfigMap shop/note: {data: {of: $uid(Gizmo shop/a), at: $now+1d}, owner: Gizmo shop/a}
    steps:
      - assert:
          Secret shop/a: object.data.key == 'dmFsdWU=' && !has(object.stringData)
          ConfigMap shop/note: object.data.of == object.metadata.ownerReferences[0].uid && object.data.at == '2026-01-02T00:00:00Z'
      - delete: Secret shop/a
      - actions: [create Secret shop/a, create Secret shop/a]
      - fail: Secret shop/a
      - delete: Secret shop/a
      - errors: [the test refuses this write]
      - gone: Secret shop/a

  - name: a failed Job is run again, and a status in okStatus is success
    objects: {Gizmo shop/a: {labels: {backup: x}}}
    steps:
      - answer: 500
      - answer: {status: 404, url: hooks.test/a}
      - delete: Gizmo shop/a
      - advance: 1h
      - finishJob: failed
      - errors: [(Warning Event CleanupFailed)]
      - advance: 5m
      - deleting: Gizmo shop/a
      - finishJob: succeeded
      - did: [job Gizmo shop/a: '"image":"backup"', http Gizmo shop/a: POST http://hooks.test/a, removeFinalizer Gizmo shop/a]
      - gone: Gizmo shop/a

  - name: a dry run lists changes and makes none
    dryRun: true
    objects: {ConfigMap shop/a: {labels: {delete: foreground}}}
    steps:
      - advance: 1d
      - actions: [delete ConfigMap shop/a: propagation=Foreground]
      - exists: ConfigMap shop/a
