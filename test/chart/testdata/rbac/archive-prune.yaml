rules:
  - name: claims
    resource: configmaps
    actions: [{apply: {prune: true, object: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}}}}]
