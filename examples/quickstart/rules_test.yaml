tests:
  - name: a Job goes an hour after it completes, and a running one stays
    objects:
      Job ci/done:
        spec: &spec
          template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}
        status:
          startTime: $now-10m
          completionTime: $now
          conditions:
            - {type: SuccessCriteriaMet, status: "True"}
            - {type: Complete, status: "True"}
      Job ci/running: {spec: *spec, status: {startTime: $now-3d, active: 1}}
    steps:
      - advance: 59m
      - exists: Job ci/done
      - advance: 1m
      - gone: Job ci/done
      - exists: Job ci/running
