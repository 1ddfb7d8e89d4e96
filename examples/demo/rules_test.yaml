objects: [cluster/crds.yaml]
tests:
  - name: scratch data goes after 15 seconds
    objects:
      ConfigMap demo/buffer: {labels: {purpose: scratch}}
      ConfigMap demo/settings: {}
    steps:
      - advance: 15s
      - gone: ConfigMap demo/buffer
      - exists: ConfigMap demo/settings

  - name: a Database outlasts its volumes
    objects:
      Database demo/orders: {}
      PersistentVolumeClaim demo/orders-data:
        labels: {database: orders}
        finalizers: [kubernetes.io/pvc-protection]
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    steps:
      - delete: Database demo/orders
      - deleting: Database demo/orders
      - patch: {PersistentVolumeClaim demo/orders-data: {finalizers: null}}
      - gone: [PersistentVolumeClaim demo/orders-data, Database demo/orders]
