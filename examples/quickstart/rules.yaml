rules:
  - name: finished-jobs
    resource: jobs.batch
    match:
      namespaces: [ci]
    when: condition(object, 'Complete').status == 'True'
    actions:
      - deleteExpired:
          after: 1h
          since: object.status.completionTime
