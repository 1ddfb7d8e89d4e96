objects:
  - ../kubeblocks/cluster/crds.yaml
  - Backup db/orders-monday:
      spec: &orders {backupPolicyName: orders, backupMethod: snapshot}
      status: {phase: Completed, completionTimestamp: $now-3d, expiration: $now+1h}
    Backup db/orders-a-day-later:
      spec: *orders
      status: {phase: Completed, completionTimestamp: $now-2d, expiration: $now+1h}
    Backup db/orders-failed:
      spec: *orders
      status: {phase: Failed, completionTimestamp: $now-1d, expiration: $now+1h}
    Backup db/users-only:
      spec: {backupPolicyName: users, backupMethod: snapshot}
      status: {phase: Completed, completionTimestamp: $now-9d, expiration: $now+1h}

tests:
  - name: the newest completed Backup of each policy outlives its expiration until another completes
    steps:
      - actions: []
      - advance: 1h
      - actions: [delete Backup db/orders-monday, delete Backup db/orders-failed]
      - apply:
          Backup db/orders-next: {spec: *orders, status: {phase: Running}}
      - advance: 1d
      - actions: []
      - patch:
          Backup db/orders-next: {status: {phase: Completed, completionTimestamp: $now}}
      - actions: [delete Backup db/orders-a-day-later]
