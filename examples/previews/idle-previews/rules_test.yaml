objects:
  Namespace pr-17: {age: 3d, labels: {environment: preview}}
tests:
  - name: an idle preview goes a day after its notice
    objects:
      Namespace pr-18: {labels: {environment: preview}}
    steps:
      - answer: &chat {url: chat.example.com, body: {ok: true}}
      - answer: &idle {url: prometheus, body: {status: success, data: {result: [{value: [1767225600, "0"]}]}}}
      - actions:
          - http Namespace pr-17: query=sum%28increase%28requests_total%7Bnamespace%3D%22pr-17%22%7D
          - http Namespace pr-17: goes at 2026-01-02T00:00:00Z
      - advance: 23h59m
      - exists: Namespace pr-17
      - advance: 1m
      - deleting: Namespace pr-17
      - exists: Namespace pr-18

  - name: a request withdraws the notice
    steps:
      - answer: *chat
      - answer: *idle
      - assert: {Namespace pr-17: "object.metadata.annotations['kubetend.io/deletes-at'] == '2026-01-02T00:00:00Z'"}
      - answer: {url: prometheus, body: {status: success, data: {result: [{value: [1767225600, "1.02"]}]}}}
      - advance: 15m
      - assert: {Namespace pr-17: &unannounced "!('kubetend.io/deletes-at' in object.metadata.annotations)"}

  - name: no data is never taken for zero
    steps:
      - answer: *chat
      - answer: {url: prometheus, body: {status: success, data: {result: []}}}
      - actions: [http Namespace pr-17: prometheus]
      - answer: {url: prometheus, body: {status: success, data: {result: [{value: [1767225600, NaN]}]}}}
      - advance: 15m
      - actions: [http Namespace pr-17: prometheus]
      - answer: {url: prometheus, body: {status: success, warnings: [a store is down], data: {result: [{value: [1767225600, "0"]}]}}}
      - advance: 15m
      - errors: [expect is false]
      - actions: []
      - assert: {Namespace pr-17: *unannounced}

  - name: a notice that the chat refuses has not been given
    steps:
      - answer: {url: chat.example.com, body: {ok: false}}
      - answer: *idle
      - errors: [NoticeFailed]
      - assert: {Namespace pr-17: *unannounced}

  - name: a chat that answers with plain text has taken the notice, and a new series counts as use
    steps:
      - answer: {url: chat.example.com, body: ok}
      - answer: *idle
      - actions:
          - http Namespace pr-17: unless%20on%28%29%20%28max_over_time
          - http Namespace pr-17: goes at
