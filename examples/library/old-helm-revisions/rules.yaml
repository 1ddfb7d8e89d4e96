# `helm rollback` cannot return to a revision that is deleted.
params:
  keep:
    default: 3
    description: How many superseded revisions of each release stay.
  after:
    default: 7d
    description: How old a revision must be.
rules:
  - name: old-helm-revisions
    description: Deletes a Helm release's superseded revisions after a week, except the three latest.
    dryRun: true
    resource: [secrets, configmaps]
    match:
      names: [sh.helm.release.v1.*]
      labelSelector: owner=helm,status=superseded,name,version
    related:
      deployed:
        resource: [secrets, configmaps]
        labelSelector: {owner: helm, status: deployed, name: "${object.metadata.labels.name}"}
    # A release that is broken or uninstalled keeps its whole history.
    when: size(related.deployed) > 0
    # By number, not by age: a restore creates all revisions at once.
    keep:
      newest: ${params.keep}
      per: object.metadata.labels.name
      by: int(object.metadata.labels.version)
    limit: {deletes: 60, per: 1m}
    actions:
      - deleteExpired: {after: "${params.after}"}
