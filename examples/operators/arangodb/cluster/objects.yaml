# An API server assigns UIDs of its own: correct the owner references after applying this.
apiVersion: storage.arangodb.com/v1alpha
kind: ArangoLocalStorage
metadata: {name: fast, uid: fast-uid}
spec: {storageClass: {name: fast}}
---
apiVersion: v1
kind: Pod
metadata: {namespace: arangodb, name: provisioner, labels: {role: provisioner}}
spec:
  nodeName: node-a
  containers: [{name: provisioner, image: provisioner, ports: [{containerPort: 8929}]}]
status: {podIP: 127.0.0.1, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: spare
  annotations: {storage.arangodb.com/node-name: node-a}
  finalizers: [storage.arangodb.com/cleanup, kubernetes.io/pv-protection]
  ownerReferences: [{apiVersion: storage.arangodb.com/v1alpha, kind: ArangoLocalStorage, name: fast, uid: fast-uid}]
spec:
  storageClassName: fast
  persistentVolumeReclaimPolicy: Delete
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  local: {path: /mnt/disks/spare}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-a]}]
status: {phase: Available}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: in-use
  annotations: {storage.arangodb.com/node-name: node-a}
  finalizers: [storage.arangodb.com/cleanup, kubernetes.io/pv-protection]
  ownerReferences: [{apiVersion: storage.arangodb.com/v1alpha, kind: ArangoLocalStorage, name: fast, uid: fast-uid}]
spec:
  storageClassName: fast
  persistentVolumeReclaimPolicy: Delete
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  local: {path: /mnt/disks/in-use}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-a]}]
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: foreign
  annotations: {storage.arangodb.com/node-name: node-a}
  finalizers: [storage.arangodb.com/cleanup, kubernetes.io/pv-protection]
  ownerReferences: [{apiVersion: storage.arangodb.com/v1alpha, kind: ArangoLocalStorage, name: fast, uid: another-uid}]
spec:
  storageClassName: fast
  persistentVolumeReclaimPolicy: Delete
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  local: {path: /mnt/disks/foreign}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-a]}]
status: {phase: Available}
