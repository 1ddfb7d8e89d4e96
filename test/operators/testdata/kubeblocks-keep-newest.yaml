upstreamCRDs: [backups.dataprotection.kubeblocks.io]
args: [-n=archive]
steps:
  - claim: Expired Backups go.
    start: live
    gone: [Backup archive/orders-older, Backup archive/orders-failed]

  - claim: The newest completed one of each policy stays.
    start: live
    quiet: true
    holds:
      Backup archive/orders-newest: &live ["!has(object.metadata.deletionTimestamp)"]
      Backup archive/users-only: *live

  - claim: It goes once a newer one has completed.
    apply:
      - apiVersion: dataprotection.kubeblocks.io/v1alpha1
        kind: Backup
        metadata: {namespace: archive, name: orders-next}
        spec: {backupPolicyName: orders, backupMethod: snapshot}
        status: {phase: Completed, completionTimestamp: "2025-01-03T00:00:00Z"}
    gone: [Backup archive/orders-newest]
    holds:
      Backup archive/users-only: *live
