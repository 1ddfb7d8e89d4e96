rules:
  - name: claims
    resource: configmaps
    actions: [{apply: {prune: true, object: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}}}}]
  - name: announced
    resource: services
    actions:
      - apply:
          object: {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a}}
          prune:
            archive: 1d
            notice: {period: 1h, steps: [{create: {object: {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: a}}}}]}
