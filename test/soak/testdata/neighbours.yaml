# Rules on what ordinary tools and accidents do.
rules:
  - name: broken
    resource: deployments
    when: object.spec.minReadySeconds > 0 && object.spec.template.spec.containers[0].image == 'broken'
    for: 6s
    actions:
      - delete: {}

  - name: seen-deployments
    resource: deployments
    actions:
      - setCondition:
          type: Seen
          status: true
          reason: Observed
          message: ${object.metadata.labels.note}

  - name: sudden
    resource: claims.soak.example.com
    match:
      labelSelector: loss=sudden
    limit: {haltAbove: 3}
    actions:
      - deleteExpired:
          at: object.spec.?expires

  - name: gradual
    resource: claims.soak.example.com
    match:
      labelSelector: loss=gradual
    limit: {haltAbove: 3, within: 2m}
    actions:
      - deleteExpired:
          at: object.spec.?expires

  - name: unretained
    resource: backups.versions.example.com
    when: "!object.spec.?retain.orValue(false)"
    actions:
      - delete: {}

  - name: endless-call
    resource: exports.soak.example.com
    actions:
      - addFinalizer: soak.example.com/tend
      - cleanup:
          timeout: 4s
          onTimeout: release
          steps:
            - http:
                url: http://HOOKS/hang/${object.metadata.uid}
                timeout: 4s

  - name: endless-job
    resource: builds.soak.example.com
    actions:
      - addFinalizer: soak.example.com/tend
      - cleanup:
          timeout: 4s
          onTimeout: release
          steps:
            - job:
                spec:
                  template:
                    spec:
                      containers:
                        - name: main
                          image: none
                          args: ["${object.metadata.uid}"]
