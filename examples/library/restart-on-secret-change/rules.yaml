# Secrets and ConfigMaps opt in: kubectl label secret NAME restart-on-change=true
# Each workload that uses one gets a ConfigMap of digests. Notes on the workload itself would
# be lost to `kubectl replace`, and set back by a rollback.
params:
  selector:
    default: restart-on-change=true
    description: The labels by which a Secret or ConfigMap opts in.
  after:
    default: 1m
    description: Changes that come within this time share one rollout.
variables:
  optional: configSources(object)
  used: variables.optional.map(name, name)
  # The UID salts each digest, which anyone who may read ConfigMaps can see.
  digests: >-
    related.sources.transformMapEntry(i, s,
      {hash([s.kind, s.metadata.name]): hash([s.metadata.uid, s.?data.orValue({}), s.?binaryData.orValue({})])})
  recordName: "'restart-digests-' + hash([object.kind, object.metadata.name])"
  noted: related.record[?0].?data.orValue({})
  restartedAt: related.record[?0].?metadata.?annotations[?'kubetend.io/restarted-at']
  # Pods that started before an optional source was made run without it. So that is noted as absent, and then counts as changed.
  late: >-
    related.sources.filter(s, variables.optional[s.kind + '/' + s.metadata.name] &&
      timestamp(s.metadata.creationTimestamp) > timestamp(object.metadata.creationTimestamp) &&
      age(s.metadata.creationTimestamp) < duration('1h')).map(s, hash([s.kind, s.metadata.name]))
  unseen: "variables.digests.transformMap(key, digest, !(key in variables.noted), key in variables.late ? 'absent' : digest)"
  changed: variables.digests.exists(key, digest, variables.noted[?key].orValue(digest) != digest)
  # A replace during the rollout drops the stamp, and so keeps the old Pods.
  undone: >-
    variables.restartedAt.optMap(t, age(t) < duration('15m')).orValue(false) &&
    !object.spec.template.?metadata.?annotations[?'kubetend.io/restarted-for'].hasValue()
rules:
  - name: restart-on-secret-change
    description: Restarts a workload a minute after a Secret or ConfigMap that it uses changes, once for all such changes.
    dryRun: true
    resource: &workloads [deployments.apps, statefulsets.apps, daemonsets.apps]
    related: &related
      sources:
        resource: [secrets, configmaps]
        labelSelector: ${params.selector}
        where: item.kind + '/' + item.metadata.name in variables.used
      record: {resource: configmaps, name: "${variables.recordName}"}
    when: "!has(object.metadata.ownerReferences) && (variables.changed || variables.undone)"
    for: ${params.after}
    # A restart takes two writes.
    limit: {writes: 10, per: 1m}
    actions:
      - patch:
          merge:
            spec:
              template:
                metadata:
                  annotations:
                    kubetend.io/restarted-for: ${hash([variables.digests, variables.restartedAt.orValue('')])}
      - when: variables.changed
        patch:
          target: record
          merge:
            metadata: {annotations: {kubetend.io/restarted-at: "${now}"}}
            data: ${variables.digests}

  - name: restart-on-change-first-sight
    description: Notes a Secret or ConfigMap that is new to a workload, so that turning the rules on restarts nothing.
    dryRun: true
    resource: *workloads
    related: *related
    when: "!has(object.metadata.ownerReferences) && size(variables.unseen) > 0"
    actions:
      - create:
          owned: true
          object: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${variables.recordName}"}, data: "${variables.unseen}"}
      - patch: {target: record, merge: {data: "${variables.unseen}"}}
