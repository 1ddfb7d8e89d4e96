apiVersion: v1
kind: Namespace
metadata: {name: demo}
---
apiVersion: example.com/v1
kind: Database
metadata: {namespace: demo, name: orders}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  namespace: demo
  name: orders-data
  labels: {database: orders}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: demo
  name: import-buffer
  labels: {purpose: scratch}
