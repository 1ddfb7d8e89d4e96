# The rules that `make demo` runs.
rules:
  - name: scratch-data
    description: Deletes scratch ConfigMaps when they are 15 seconds old.
    resource: configmaps
    match:
      namespaces: [demo]
      labelSelector: purpose=scratch
    actions:
      - deleteExpired: {after: 15s}

  - name: database-storage
    description: Reports whether a Database's volumes are bound, and deletes them with it.
    resource: databases.example.com
    match:
      namespaces: [demo]
    related:
      volumes:
        resource: persistentvolumeclaims
        labelSelector:
          database: ${object.metadata.name}
    actions:
      - addFinalizer: example.com/delete-volumes
      - setCondition:
          type: StorageBound
          status: ${size(related.volumes) > 0 && related.volumes.all(v, v.?status.?phase.orValue('') == 'Bound')}
          reason: VolumesChecked
      - cleanup:
          steps:
            - delete: {target: volumes}
            - wait: size(related.volumes) == 0
