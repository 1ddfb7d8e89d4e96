params: {url: "https://chat.test/post"}
objects:
  Namespace pr-1: {labels: {environment: preview}, annotations: {example.com/owner: "@web-team"}}

tests:
  - name: the owner is told a day ahead, and the preview goes after three days
    objects:
      Namespace pr-unlabelled:
      Namespace pr-kept: {labels: {environment: preview}, annotations: {kubetend.io/ttl: forever}}
      Namespace pr-flux: {labels: {environment: preview, kustomize.toolkit.fluxcd.io/name: previews}}
      Namespace pr-argo: {labels: {environment: preview}, annotations: {argocd.argoproj.io/tracking-id: "pr:/Namespace:/pr-argo"}}
    steps:
      - advance: 1d23h59m
      - actions: []
      - advance: 1m
      - actions:
          - http Namespace pr-1: "@web-team: the preview pr-1 will be deleted at 2026-01-04T00:00:00Z"
      - advance: 23h59m
      - actions: [event Namespace pr-1: Warning PreviewExpiring]
      - advance: 1m
      - actions: [delete Namespace pr-1]
      - advance: 30d
      - actions: []

  - name: a snooze moves the delete, and brings a new notice
    steps:
      - advance: 2d12h
      - patch: {Namespace pr-1: {annotations: {kubetend.io/keep-until: "2026-01-10"}}}
      - advance: 2026-01-09T23:59:00Z
      - actions: [http Namespace pr-1, http Namespace pr-1: "2026-01-10", event Namespace pr-1]
      - advance: 1m
      - actions: [delete Namespace pr-1]

  - name: so does a longer TTL
    steps:
      - advance: 2d12h
      - patch: {Namespace pr-1: {annotations: {kubetend.io/ttl: 7d}}}
      - advance: 4d11h59m
      - actions: [http Namespace pr-1, http Namespace pr-1: "2026-01-08", event Namespace pr-1]
      - advance: 1m
      - actions: [delete Namespace pr-1]

  - name: one that is restored with a date in the past still gets an hour
    objects:
      Namespace pr-1: {annotations: {kubetend.io/expires: "2025-01-01"}}
    steps:
      - advance: 59m
      - actions: [http Namespace pr-1, event Namespace pr-1]
      - advance: 2m
      - actions: [delete Namespace pr-1]

  - name: a preview stays while the chat refuses its notice
    objects:
      Namespace pr-1: {age: 4d}
    steps:
      - answer: {body: {ok: false}}
      - advance: 10m
      - errors: [expect]
      - actions: []
      - answer: {body: ok}
      - advance: 23h59m
      - exists: Namespace pr-1
      - advance: 10m
      - deleting: Namespace pr-1

  - name: a Namespace that Argo CD has created has no tracking mark, and stays
    objects:
      Namespace pr-1: {annotations: {argocd.argoproj.io/sync-options: ServerSideApply=true}}
    steps:
      - advance: 10d
      - actions: []
