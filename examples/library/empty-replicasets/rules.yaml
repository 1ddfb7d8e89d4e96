params:
  keep:
    default: 3
    description: How many empty revisions of each Deployment stay.
  revisionsAfter:
    default: 1d
    description: How long an older revision stays.
  ownerlessAfter:
    default: 7d
    description: How long an empty ReplicaSet without an owner stays.
variables:
  empty: object.spec.replicas == 0 && object.?status.?replicas.orValue(0) == 0
  owners: object.metadata.?ownerReferences.orValue([])
rules:
  - name: old-deployment-revisions
    description: Deletes a Deployment's empty ReplicaSets, except the three latest, which rollbacks need.
    dryRun: true
    resource: replicasets.apps
    when: >-
      variables.empty && size(variables.owners) == 1 &&
      variables.owners[0].apiVersion == 'apps/v1' && variables.owners[0].kind == 'Deployment' &&
      'deployment.kubernetes.io/revision' in object.metadata.?annotations.orValue({})
    # By revision, not by age: a rollback makes an old ReplicaSet the current
    # one, and that one is empty while its Deployment is scaled to zero.
    keep:
      newest: ${params.keep}
      per: variables.owners[0].uid
      by: int(object.metadata.annotations['deployment.kubernetes.io/revision'])
    for: ${params.revisionsAfter}
    actions:
      - delete: {}

  - name: ownerless-empty-replicasets
    description: Deletes a ReplicaSet that has had no owner and no Pods for a week.
    dryRun: true
    resource: replicasets.apps
    when: variables.empty && !managed(object)
    for: ${params.ownerlessAfter}
    actions:
      - delete: {}
