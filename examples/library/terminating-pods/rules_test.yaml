tests:
  - name: a stateless Pod is forced an hour after its grace period; Pods with identity, data or finalizers are not
    objects:
      Pod shop/web: &pod
        owner: ReplicaSet shop/web-1
        spec: &spec {nodeName: lost, containers: [{name: app, image: app}]}
        status: {phase: Running}
      Pod shop/live: *pod
      Pod shop/draining: {<<: *pod, spec: {<<: *spec, terminationGracePeriodSeconds: 604800}}
      Pod shop/db-0: {<<: *pod, owner: StatefulSet shop/db}
      Pod shop/held: {<<: *pod, finalizers: [example.com/detach]}
      Pod shop/uploads:
        <<: *pod
        spec: {<<: *spec, volumes: [{name: data, persistentVolumeClaim: {claimName: uploads}}]}
    steps:
      - delete: [Pod shop/web, Pod shop/draining, Pod shop/db-0, Pod shop/held, Pod shop/uploads]
      - advance: 59m
      - actions: []
      - advance: 5m
      - actions: [delete Pod shop/web: gracePeriodSeconds=0]
      - gone: Pod shop/web
      - advance: 3d
      - actions: []
