# This deletes the PersistentVolume object. The disk behind it stays, and only
# the archived manifest says which one it is.
params:
  storageClasses:
    default: [scratch]
    description: The storage classes that opt in, or "*" among them for all.
  after:
    default: 30d
    description: How long the volume must have been Released.
  archiveFor:
    default: 90d
    description: How long a copy is kept.
rules:
  - name: released-volumes
    description: Deletes a retained PersistentVolume 30 days after its claim went away.
    dryRun: true
    resource: persistentvolumes
    variables:
      listed: "'*' in params.storageClasses || object.spec.?storageClassName.orValue('') in params.storageClasses"
    # Under the policy Delete, a Released volume still waits for its provisioner to remove the disk.
    when: >-
      variables.listed &&
      object.?status.?phase.orValue('') == 'Released' &&
      object.spec.persistentVolumeReclaimPolicy == 'Retain' &&
      !managed(object)
    for: ${params.after}
    actions:
      - delete: {archive: "${params.archiveFor}"}
