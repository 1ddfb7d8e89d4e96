upstreamCRDs: [backups.dataprotection.kubeblocks.io]
args: [-n=db]
steps:
  - claim: A failed delete raises a Warning Event.
    fail: {verbs: delete, resources: backups}
    start: live
    event: [Warning, Backup expired]
    holds:
      Backup db/expired: &live ["!has(object.metadata.deletionTimestamp)"]

  - claim: It is retried, with background propagation.
    heal: true
    gone: [Backup db/expired]
    wrote: [[delete backups expired, '"propagationPolicy":"Background"']]

  - claim: Moving the expiration moves the deletion.
    patch:
      Backup db/current:
        metadata: {finalizers: [example.com/remove-files]}
        status: {expiration: $soon}
    wrote: [[delete backups current]]
    notEarly: true

  - claim: An expiration that is extended while the delete is on its way saves the Backup.
    hold: {verbs: delete, resources: backups}
    apply:
      - apiVersion: dataprotection.kubeblocks.io/v1alpha1
        kind: Backup
        metadata: {namespace: db, name: reprieved}
        spec: {backupPolicyName: orders, backupMethod: snapshot}
        status: {expiration: "2025-01-01T00:00:00Z"}
    patch:
      Backup db/reprieved: {status: {expiration: "2125-01-01T00:00:00Z"}}

  - claim: One that is being deleted is skipped, and no expiration means never.
    start: live
    quiet: true
    holds:
      Backup db/current: [has(object.metadata.deletionTimestamp)]
      Backup db/for-ever: *live
      Backup db/reprieved: *live
