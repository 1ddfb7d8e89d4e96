# Use these rules instead of those in ../kubeblocks, which would delete what these keep.
rules:
  - name: kubeblocks-completed-backups
    description: Deletes expired Backups, but never the newest completed one of a backup policy.
    resource: backups.dataprotection.kubeblocks.io
    when: object.?status.?phase.orValue('') == 'Completed'
    keep:
      newest: 1
      per: object.spec.backupPolicyName
      by: timestamp(object.status.?completionTimestamp.orValue(object.metadata.creationTimestamp))
    actions:
      - deleteExpired:
          at: object.status.?expiration

  - name: kubeblocks-other-backups
    description: Deletes expired Backups that did not complete.
    resource: backups.dataprotection.kubeblocks.io
    when: object.?status.?phase.orValue('') != 'Completed'
    actions:
      - deleteExpired:
          at: object.?status.?expiration
