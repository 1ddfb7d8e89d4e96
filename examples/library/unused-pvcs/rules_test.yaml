objects:
  Namespace shop: {labels: {cleanup-unused: "true"}}
  PersistentVolumeClaim shop/unused: &claim
    finalizers: [kubernetes.io/pvc-protection]
    spec: &spec {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}

tests:
  - name: an unused claim goes after 30 days, and one that any kind of workload names stays
    objects:
      PersistentVolumeClaim shop/pod: *claim
      Pod shop/app:
        spec:
          <<: &pod {containers: [{name: app, image: app}]}
          volumes: [{name: v, persistentVolumeClaim: {claimName: pod}}]
      PersistentVolumeClaim shop/podtemplate: *claim
      PodTemplate shop/app:
        template: {spec: {<<: *pod, volumes: [{name: v, persistentVolumeClaim: {claimName: podtemplate}}]}}
      PersistentVolumeClaim shop/deployment: *claim
      Deployment shop/app:
        spec:
          replicas: 0
          selector: {matchLabels: {app: app}}
          template:
            metadata: {labels: {app: app}}
            spec: {<<: *pod, volumes: [{name: v, persistentVolumeClaim: {claimName: deployment}}]}
      PersistentVolumeClaim shop/replicaset: *claim
      ReplicaSet shop/app:
        spec:
          selector: {matchLabels: {app: app}}
          template:
            metadata: {labels: {app: app}}
            spec: {<<: *pod, volumes: [{name: v, persistentVolumeClaim: {claimName: replicaset}}]}
      PersistentVolumeClaim shop/statefulset: *claim
      StatefulSet shop/app:
        spec:
          selector: {matchLabels: {app: app}}
          template:
            metadata: {labels: {app: app}}
            spec: {<<: *pod, volumes: [{name: v, persistentVolumeClaim: {claimName: statefulset}}]}
      PersistentVolumeClaim shop/daemonset: *claim
      DaemonSet shop/app:
        spec:
          selector: {matchLabels: {app: app}}
          template:
            metadata: {labels: {app: app}}
            spec: {<<: *pod, volumes: [{name: v, persistentVolumeClaim: {claimName: daemonset}}]}
      PersistentVolumeClaim shop/replicationcontroller: *claim
      ReplicationController shop/app:
        spec:
          selector: {app: app}
          template:
            metadata: {labels: {app: app}}
            spec: {<<: *pod, volumes: [{name: v, persistentVolumeClaim: {claimName: replicationcontroller}}]}
      PersistentVolumeClaim shop/job: *claim
      Job shop/app:
        spec:
          template:
            spec: {<<: *pod, restartPolicy: Never, volumes: [{name: v, persistentVolumeClaim: {claimName: job}}]}
      PersistentVolumeClaim shop/cronjob: *claim
      CronJob shop/app:
        spec:
          schedule: "@yearly"
          jobTemplate:
            spec:
              template:
                spec: {<<: *pod, restartPolicy: Never, volumes: [{name: v, persistentVolumeClaim: {claimName: cronjob}}]}
    steps:
      - advance: 29d23h59m
      - actions: []
      - advance: 2m
      - actions: [delete PersistentVolumeClaim shop/unused]
      - advance: 60d
      - actions: []

  - name: claims of a scaled-down StatefulSet, clone sources and managed claims stay
    objects:
      StatefulSet shop/db:
        spec:
          replicas: 0
          selector: {matchLabels: {app: db}}
          template: {metadata: {labels: {app: db}}, spec: *pod}
          volumeClaimTemplates: [{metadata: {name: data}, spec: *spec}]
      PersistentVolumeClaim shop/data-db-0: *claim
      PersistentVolumeClaim shop/data-db-7: *claim
      PersistentVolumeClaim shop/golden: *claim
      PersistentVolumeClaim shop/copy:
        <<: *claim
        owner: Deployment shop/operator
        spec: {<<: *spec, dataSource: {kind: PersistentVolumeClaim, name: golden}}
      PersistentVolumeClaim shop/chart: {<<: *claim, labels: {app.kubernetes.io/managed-by: Helm}}
      PersistentVolumeClaim shop/kept: {<<: *claim, annotations: {helm.sh/resource-policy: keep}}
      PersistentVolumeClaim shop/held: {<<: *claim, finalizers: [kubernetes.io/pvc-protection, example.com/snapshot]}
      PersistentVolumeClaim bank/unused: *claim
    steps:
      - advance: 60d
      - actions: [delete PersistentVolumeClaim shop/unused]

  - name: with eleven due at once, none goes
    objects:
      PersistentVolumeClaim shop/lost-1: *claim
      PersistentVolumeClaim shop/lost-2: *claim
      PersistentVolumeClaim shop/lost-3: *claim
      PersistentVolumeClaim shop/lost-4: *claim
      PersistentVolumeClaim shop/lost-5: *claim
      PersistentVolumeClaim shop/lost-6: *claim
      PersistentVolumeClaim shop/lost-7: *claim
      PersistentVolumeClaim shop/lost-8: *claim
      PersistentVolumeClaim shop/lost-9: *claim
      PersistentVolumeClaim shop/lost-10: *claim
    steps:
      - advance: 60d
      - errors: [halted]
      - actions: []

  - name: a claim that a custom object names, or that Argo CD tracks by label, stays
    objects:
      PersistentVolumeClaim shop/cache: *claim
      WorkflowTemplate shop/build:
        apiVersion: argoproj.io/v1alpha1
        spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: cache}}]}
      PersistentVolumeClaim shop/argo-by-label: {<<: *claim, labels: {app.kubernetes.io/instance: shop}}
    steps:
      - advance: 60d
      - actions: [delete PersistentVolumeClaim shop/unused]

  - name: with eleven that fall due seconds apart, none goes
    steps:
      - advance: 1s
      - apply:
          PersistentVolumeClaim shop/lost-1: *claim
          PersistentVolumeClaim shop/lost-2: *claim
          PersistentVolumeClaim shop/lost-3: *claim
          PersistentVolumeClaim shop/lost-4: *claim
          PersistentVolumeClaim shop/lost-5: *claim
      - advance: 5s
      - apply:
          PersistentVolumeClaim shop/lost-6: *claim
          PersistentVolumeClaim shop/lost-7: *claim
          PersistentVolumeClaim shop/lost-8: *claim
          PersistentVolumeClaim shop/lost-9: *claim
          PersistentVolumeClaim shop/lost-10: *claim
      - advance: 60d
      - errors: [halted]
      - actions: []

  - name: a bound claim goes although its volume names it, and one with an operator's label stays
    objects:
      PersistentVolumeClaim shop/unused:
        annotations: {pv.kubernetes.io/bind-completed: "yes", volume.kubernetes.io/storage-provisioner: disks.example.com}
        spec: {<<: *spec, volumeName: pv-1}
        status: {phase: Bound}
      PersistentVolume pv-1:
        spec:
          accessModes: [ReadWriteOnce]
          capacity: {storage: 1Gi}
          claimRef: {namespace: shop, name: unused}
          csi: {driver: disks.example.com, volumeHandle: one, volumeAttributes: {csi.storage.k8s.io/pvc/name: unused}}
      PersistentVolumeClaim shop/orders-1: {<<: *claim, labels: {postgres.example.io/cluster: orders}}
    steps:
      - advance: 60d
      - actions: [delete PersistentVolumeClaim shop/unused]
