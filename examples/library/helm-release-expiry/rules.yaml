# Releases opt in: helm install NAME CHART --labels release-ttl=3d
# The time counts from the last upgrade or rollback. No hook of the chart runs.
# The chart's own claims go too, as with `helm uninstall`. The archive keeps their volumes.
rules:
  - name: helm-release-expiry
    description: Archives and deletes a Helm release, with its objects and its history, when its TTL runs out.
    dryRun: true
    resource: secrets
    match:
      names: [sh.helm.release.v1.*]
      labelSelector: owner=helm,status in (deployed,failed),release-ttl
    related:
      history:
        resource: secrets
        labelSelector: {owner: helm, name: "${object.metadata.labels.name}"}
        where: item.metadata.name != object.metadata.name
      parts:
        resource: "*"
        # An object with an owner has only a copy of the annotations, and goes with its owner.
        where: &ofRelease >-
          item.metadata.?annotations[?'meta.helm.sh/release-name'].orValue('') == object.metadata.labels.name &&
          item.metadata.annotations[?'meta.helm.sh/release-namespace'].orValue('') == object.metadata.namespace &&
          !('helm.sh/resource-policy' in item.metadata.annotations) && !has(item.metadata.ownerReferences)
      clusterParts:
        resource: [mutatingwebhookconfigurations, validatingwebhookconfigurations, clusterrolebindings, clusterroles]
        where: *ofRelease
    variables:
      expired: age(object.metadata.creationTimestamp) >= duration(object.metadata.labels['release-ttl'])
      # An upgrade that is under way is a later revision.
      latest: related.history.all(r, int(r.metadata.labels.version) < int(object.metadata.labels.version))
      # The release goes whole or not at all, so one spared object spares it. Flux would install it again.
      spared: >-
        ([object] + related.parts + related.clusterParts).exists(o,
          'helm.toolkit.fluxcd.io/name' in o.metadata.?labels.orValue({}) ||
          o.metadata.?annotations[?'kubetend.io/ignore'].orValue('false') != 'false' ||
          o.metadata.?annotations[?'kubetend.io/keep-until']
            .optMap(t, now < timestamp(size(t) == 10 ? t + 'T00:00:00Z' : t)).orValue(false))
    when: variables.expired && variables.latest && !variables.spared
    actions:
      - delete: {target: clusterParts, archive: &archive {keepFor: 14d, secrets: true}}
      - delete: {target: parts, archive: *archive}
      # The latest revision goes last, so that an interrupted run goes on.
      - wait: size(related.parts) == 0 && size(related.clusterParts) == 0
      - delete: {target: history}
      - delete: {archive: *archive}
