params:
  keep:
    default: 5
    description: How many successes, and how many failures, of each pipeline stay.
  after:
    default: 1h
    description: How long every run stays after it has finished.
rules:
  - name: old-pipeline-runs
    description: Keeps each Tekton pipeline's five newest successes and five newest failures, and every run for an hour.
    dryRun: true
    resource: pipelineruns.tekton.dev
    match:
      labelSelector: tekton.dev/pipeline
    variables:
      result: condition(object, 'Succeeded').status
      label: object.metadata.labels['tekton.dev/pipeline']
      # Older Tekton labels the run of an inline pipeline with the run's own name.
      pipeline: >-
        variables.label == object.metadata.name ? object.metadata.?generateName.orValue(variables.label) : variables.label
      # A manager would create the run again. A generated run has only a copy of its Pipeline's marks.
      wanted: has(object.metadata.ownerReferences) || !has(object.metadata.generateName) && managed(object)
    # A run in progress is neither deleted nor counted among the five.
    when: variables.result in ['True', 'False'] && !variables.wanted
    # By result too, so that failures do not push out the last success.
    keep:
      newest: ${params.keep}
      per: variables.result + ' ' + variables.pipeline
    actions:
      - deleteExpired:
          after: ${params.after}
          since: object.status.?completionTime
