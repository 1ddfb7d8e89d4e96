# This deletes the PersistentVolume object. The disk behind it stays, and the
# cluster no longer has a record of it. List your own storage classes below.
rules:
  - name: released-volumes
    description: Deletes a retained PersistentVolume 30 days after its claim went away.
    dryRun: true
    resource: persistentvolumes
    # Under the policy Delete, a Released volume still waits for its provisioner to remove the disk.
    when: >-
      object.spec.?storageClassName.orValue('') in ['scratch'] &&
      object.status.phase == 'Released' &&
      object.spec.persistentVolumeReclaimPolicy == 'Retain' &&
      !has(object.metadata.ownerReferences)
    for: 30d
    actions:
      - delete: {}
