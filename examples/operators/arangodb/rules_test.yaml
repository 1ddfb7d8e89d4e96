objects:
  - cluster/crds.yaml
  - ArangoLocalStorage fast: {spec: {storageClass: {name: fast}}}
    Pod arangodb/provisioner-a: &provisioner
      labels: {role: provisioner}
      spec:
        nodeName: node-a
        containers: &containers [{name: provisioner, image: provisioner, ports: [{containerPort: 8929}]}]
      status: {podIP: 192.0.2.1, conditions: &ready [{type: Ready, status: "True"}]}
    Pod arangodb/provisioner-b:
      <<: *provisioner
      spec: {nodeName: node-b, containers: *containers}
      status: {podIP: 192.0.2.2, conditions: *ready}
    Pod aaa/impostor:
      <<: *provisioner
      spec: {nodeName: node-b, containers: *containers}
      status: {podIP: 192.0.2.3, conditions: *ready}
    PersistentVolume ours: &volume
      owner: ArangoLocalStorage fast
      annotations: {storage.arangodb.com/node-name: node-b}
      finalizers: [storage.arangodb.com/cleanup, kubernetes.io/pv-protection]
      spec: &spec
        storageClassName: fast
        persistentVolumeReclaimPolicy: Delete
        accessModes: [ReadWriteOnce]
        capacity: {storage: 1Gi}
        local: {path: /mnt/disks/ours}
        nodeAffinity:
          required:
            nodeSelectorTerms:
              - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-b]}]
      status: {phase: Available}

tests:
  - name: an Available volume goes after 24 hours, once its node has removed the folder
    steps:
      - actions: [patch ArangoLocalStorage fast: '"availableVolumes":1']
      - advance: 23h59m59s
      - actions: []
      - advance: 1s
      - did:
          - delete PersistentVolume ours
          - http PersistentVolume ours: POST http://192.0.2.2:8929/remove {"localPath":"/mnt/disks/ours"}
          - removeFinalizer PersistentVolume ours
      - assert:
          PersistentVolume ours: object.metadata.finalizers == ['kubernetes.io/pv-protection']
          ArangoLocalStorage fast: object.status.availableVolumes == 0

  - name: a Released volume goes only under the reclaim policy Delete, and a Bound one never
    objects:
      PersistentVolume ours: {status: {phase: Released}}
      PersistentVolume retained:
        <<: *volume
        spec: {<<: *spec, persistentVolumeReclaimPolicy: Retain}
        status: {phase: Released}
      PersistentVolume bound: {<<: *volume, status: {phase: Bound}}
    steps:
      - deleting: PersistentVolume ours
      - advance: 3d
      - exists: [PersistentVolume retained, PersistentVolume bound]

  - name: volumes of another owner or class are left alone, and those in the class are counted
    objects:
      PersistentVolume foreign: {<<: *volume, owner: ArangoLocalStorage another}
      PersistentVolume slow: {<<: *volume, spec: {<<: *spec, storageClassName: slow}}
    steps:
      - assert: {ArangoLocalStorage fast: object.status.availableVolumes == 2}
      - advance: 3d
      - exists: [PersistentVolume foreign, PersistentVolume slow]
      - assert: {ArangoLocalStorage fast: object.status.availableVolumes == 1}
      - delete: [PersistentVolume foreign, PersistentVolume slow]
      - assert:
          ArangoLocalStorage fast: object.status.availableVolumes == 0
          PersistentVolume foreign: size(object.metadata.finalizers) == 2
          PersistentVolume slow: size(object.metadata.finalizers) == 2

  - name: a stale volume is not counted even while it cannot be deleted
    steps:
      - fail: PersistentVolume ours
      - advance: 24h
      - exists: PersistentVolume ours
      - errors: [PersistentVolume ours]
      - assert: {ArangoLocalStorage fast: object.status.availableVolumes == 0}

  - name: the finalizer goes only when the provisioner succeeds
    steps:
      - answer: 500
      - delete: PersistentVolume ours
      - errors: ["500"]
      - assert: {PersistentVolume ours: "'storage.arangodb.com/cleanup' in object.metadata.finalizers"}
      - answer: 200
      - advance: 5m
      - assert: {PersistentVolume ours: "object.metadata.finalizers == ['kubernetes.io/pv-protection']"}

  - name: no node annotation is an error that keeps the finalizer
    steps:
      - patch: {PersistentVolume ours: {annotations: {storage.arangodb.com/node-name: null, note: unplaced}}}
      - delete: PersistentVolume ours
      - errors: [storage.arangodb.com/node-name]
      - assert: {PersistentVolume ours: "'storage.arangodb.com/cleanup' in object.metadata.finalizers"}

  - name: no local path is an error that keeps the finalizer
    objects:
      PersistentVolume ours: {spec: {local: null, hostPath: {path: /mnt/disks/ours}}}
    steps:
      - delete: PersistentVolume ours
      - errors: ["no such key: local"]
      - assert: {PersistentVolume ours: "'storage.arangodb.com/cleanup' in object.metadata.finalizers"}

  - name: the finalizer is never added, and a volume without it causes no call
    objects:
      PersistentVolume ours: {finalizers: [kubernetes.io/pv-protection]}
    steps:
      - actions: [patch ArangoLocalStorage fast]
      - delete: PersistentVolume ours
      - actions: [patch ArangoLocalStorage fast]
