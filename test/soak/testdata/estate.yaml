# Rules whose deletes cascade, rest on a poll, or are announced.
rules:
  - name: sandboxes
    resource: [namespaces, statefulsets]
    match: {labelSelector: doomed=true}
    actions:
      - delete: {}

  - name: polled
    resource: previews.soak.example.com
    match: {labelSelector: ends=poll}
    actions:
      - id: ask
        http:
          method: GET
          url: http://HOOKS/poll/${object.spec.script}/${object.metadata.uid}
          every: 10s
          save: {state: response.body}
      - when: saved.state == 'closed'
        deleteExpired:
          at: object.spec.?expires

  - name: announced
    resource: previews.soak.example.com
    match: {labelSelector: ends=notice}
    actions:
      - deleteExpired:
          at: object.spec.?expires
          notice:
            period: 5s
            steps:
              - http:
                  url: http://HOOKS/notice/${object.metadata.uid}
