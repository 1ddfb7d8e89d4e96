# Put your Prometheus in the URL and allow its host with --allow-host. Put your ingress controller's counter in the query.
rules:
  - name: idle-previews
    description: Deletes a preview Namespace, with all that is in it, a day after warning that it has had no requests for two.
    dryRun: true
    resource: namespaces
    match:
      labelSelector: environment=preview
    # A younger preview has not had two days in which to be used.
    when: age(object.metadata.creationTimestamp) > duration('2d')
    variables:
      counter: >-
        'requests_total{namespace="%s"}'.format([object.metadata.name])
      # The sum counts only if the counter is scraped now, and was two days ago. increase() misses what a series
      # had counted before its first scrape, so a series that is newer than that leaves no result either.
      query: >-
        ('sum(increase(COUNTER[2d])) and on() count(COUNTER) and on() count(COUNTER offset 2d)' +
          ' unless on() (max_over_time(COUNTER[2d]) > 0 unless COUNTER offset 2d)').replace('COUNTER', variables.counter)
    limit: {haltAbove: 10}
    actions:
      - http:
          method: GET
          url: http://prometheus.monitoring:9090/api/v1/query?query=${variables.query}
          every: 15m
          # With warnings, the result may be partial.
          expect: response.body.status == 'success' && !has(response.body.warnings)
          # An empty result is no data, and so is NaN. Neither is zero.
          save:
            idle: size(response.body.data.result) == 1 && response.body.data.result[0].value[1] == '0'
      - when: saved.idle
        delete:
          notice:
            period: 1d
            steps:
              - http:
                  url: https://chat.example.com/post
                  body:
                    text: >-
                      The preview ${object.metadata.name} is idle, and goes at ${deletesAt}.
                      To keep it, use it or annotate it with kubetend.io/keep-until.
                  # Some chats answer with plain text, and some refuse a message with the status 200.
                  expect: type(response.body) != map || response.body.?ok.orValue(true)
