# What takes 24 hours is in the example's own tests, which have a virtual clock.
steps:
  - claim: Available volumes of the class are counted, whoever owns them.
    start: live
    holds:
      ArangoLocalStorage fast: [object.status.availableVolumes == 2]

  - claim: At rest there are no writes.
    start: live
    quiet: true

  - claim: A Released volume is deleted, and keeps the finalizer while the provisioner fails.
    answer: 500
    patch:
      PersistentVolume in-use: {status: {phase: Released}}
      PersistentVolume foreign: {status: {phase: Released}}
    called: [POST /remove, '{"localPath":"/mnt/disks/in-use"}']
    event: [Warning, PersistentVolume in-use, "500"]
    holds:
      PersistentVolume in-use: &held
        - has(object.metadata.deletionTimestamp)
        - "'storage.arangodb.com/cleanup' in object.metadata.finalizers"
      ArangoLocalStorage fast: [object.status.availableVolumes == 1]

  - claim: The finalizer goes on success; other finalizers and volumes of other owners stay.
    answer: 200
    holds:
      PersistentVolume in-use: ["object.metadata.finalizers == ['kubernetes.io/pv-protection']"]
      PersistentVolume foreign: ["!has(object.metadata.deletionTimestamp)"]

  - claim: No node annotation is a reported error that keeps the finalizer.
    patch:
      PersistentVolume spare:
        metadata: {annotations: {storage.arangodb.com/node-name: null, note: unplaced}}
        status: {phase: Released}
    logged: ['"error"', PersistentVolume spare, storage.arangodb.com/node-name]
    holds:
      PersistentVolume spare: *held
      ArangoLocalStorage fast: [object.status.availableVolumes == 0]

  - claim: So is no local path.
    apply:
      - apiVersion: v1
        kind: PersistentVolume
        metadata:
          name: pathless
          annotations: {storage.arangodb.com/node-name: node-a}
          finalizers: [storage.arangodb.com/cleanup]
          ownerReferences: [{apiVersion: storage.arangodb.com/v1alpha, kind: ArangoLocalStorage, name: fast, uid: fast-uid}]
        spec: {storageClassName: fast, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /mnt}}
    delete: [PersistentVolume pathless]
    logged: ['"error"', PersistentVolume pathless, "no such key: local"]
    holds:
      PersistentVolume pathless: *held
