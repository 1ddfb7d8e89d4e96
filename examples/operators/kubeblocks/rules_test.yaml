objects:
  - cluster/crds.yaml
  - Backup db/nightly:
      spec: &spec {backupPolicyName: orders, backupMethod: snapshot}
      status: {phase: Completed, expiration: $now+1h}

tests:
  - name: a Backup goes at its expiration, in the background, and never without one
    objects:
      Backup db/for-ever: {spec: *spec, status: {phase: Completed}}
      Backup db/new: {spec: *spec}
    steps:
      - advance: 59m59s
      - actions: []
      - advance: 1s
      - actions: [delete Backup db/nightly: propagation=Background]
      - advance: 52w
      - actions: []

  - name: one that is already being deleted is skipped
    objects:
      Backup db/nightly: {finalizers: [example.com/remove-files]}
    steps:
      - delete: Backup db/nightly
      - advance: 2h
      - actions: []

  - name: moving the expiration moves the deletion, either way
    steps:
      - patch: {Backup db/nightly: {status: {expiration: $now+1d}}}
      - advance: 2h
      - exists: Backup db/nightly
      - patch: {Backup db/nightly: {status: {expiration: $now+5m}}}
      - advance: 5m
      - gone: Backup db/nightly

  - name: a failed delete raises a Warning Event and is retried
    steps:
      - fail: Backup db/nightly
      - advance: 1h
      - errors: [Warning Event]
      - exists: Backup db/nightly
      - fail: []
      - advance: 1m
      - gone: Backup db/nightly
