# Releases opt in: helm install NAME CHART --labels release-ttl=3d
# The time counts from the last upgrade or rollback. No hook of the chart runs.
# The chart's own claims go too, as with `helm uninstall`.
params:
  label:
    default: release-ttl
    description: The label that holds a release's lifetime.
  archiveFor:
    default: 14d
    description: How long a copy is kept.
rules:
  - name: helm-release-expiry
    description: Archives and deletes a Helm release, with its objects and its history, when its TTL runs out.
    dryRun: true
    resource: secrets
    match:
      names: [sh.helm.release.v1.*]
      labelSelector: owner=helm,status in (deployed,failed),${params.label}
    related:
      history:
        resource: secrets
        labelSelector: {owner: helm, name: "${object.metadata.labels.name}"}
        where: item.metadata.name != object.metadata.name
      parts:
        resource: "*"
        # The annotations get copied, by people and by an object's owner. So the manifest must list it too.
        where: &ofRelease >-
          item.metadata.?annotations[?'meta.helm.sh/release-name'].orValue('') == object.metadata.labels.name &&
          item.metadata.annotations[?'meta.helm.sh/release-namespace'].orValue('') == object.metadata.namespace &&
          !('helm.sh/resource-policy' in item.metadata.annotations) && !has(item.metadata.ownerReferences) &&
          variables.listed.optMap(names, item.kind + '/' + item.metadata.name in names).orValue(true)
      clusterParts:
        resource: [mutatingwebhookconfigurations, validatingwebhookconfigurations, clusterrolebindings, clusterroles]
        where: *ofRelease
    variables:
      ttl: object.metadata.labels[params.label]
      expired: age(object.metadata.creationTimestamp) >= duration(variables.ttl)
      listed: helmObjects(object)
      # A rollback copies the labels of an old revision, and so brings back a lifetime that someone has since changed or removed.
      revived: >-
        related.history.exists(old, old.metadata.labels[?params.label].orValue('') == variables.ttl &&
          related.history.exists(r, int(r.metadata.labels.version) > int(old.metadata.labels.version) &&
            r.metadata.labels[?params.label].orValue('') != variables.ttl))
      # An upgrade that is under way is a later revision.
      latest: related.history.all(r, int(r.metadata.labels.version) < int(object.metadata.labels.version))
      # The release goes whole or not at all, so one spared object spares it. Flux would install it again.
      # Helm writes each revision without the annotations of the last, so a mark on any of them counts.
      spared: >-
        ([object] + related.history + related.parts + related.clusterParts).exists(o,
          'helm.toolkit.fluxcd.io/name' in o.metadata.?labels.orValue({}) ||
          'kubetend.io/ignore' in o.metadata.?labels.orValue({}) ||
          o.metadata.?annotations[?'kubetend.io/ignore'].orValue('false') != 'false' ||
          o.metadata.?annotations[?'kubetend.io/keep-until']
            .optMap(t, now < timestamp(size(t) == 10 ? t + 'T00:00:00Z' : t)).orValue(false))
    when: variables.expired && variables.latest && !variables.spared
    actions:
      - id: warn
        when: variables.revived
        event:
          type: Warning
          reason: LifetimeRevived
          message: This release will not expire, since a rollback may have brought back its ${params.label}. To mean it, set another value.
      - wait: "!variables.revived"
      - delete: {target: clusterParts, archive: &archive {keepFor: "${params.archiveFor}", secrets: true}}
      - delete: {target: parts, archive: *archive}
      # The latest revision goes last, so that an interrupted run goes on.
      - wait: size(related.parts) == 0 && size(related.clusterParts) == 0
      - delete: {target: history, archive: *archive}
      - delete: {archive: *archive}
