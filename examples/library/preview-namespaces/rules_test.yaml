objects:
  Namespace pr-1: {labels: {environment: preview}}

tests:
  - name: a preview is warned an hour ahead and goes after three days
    objects:
      Namespace pr-unlabelled:
      Namespace pr-kept: {labels: {environment: preview}, annotations: {kubetend.io/ttl: forever}}
    steps:
      - advance: 2d22h59m
      - actions: []
      - advance: 1m
      - actions: [event Namespace pr-1: Warning PreviewExpiring]
      - advance: 59m
      - actions: []
      - advance: 2m
      - actions: [delete Namespace pr-1]
      - advance: 30d
      - actions: []

  - name: an extension after the warning moves the deletion, and brings a new warning
    steps:
      - advance: 2d23h30m
      - patch: {Namespace pr-1: {annotations: {kubetend.io/ttl: 7d}}}
      - advance: 4d
      - actions: [event Namespace pr-1, event Namespace pr-1]
      - advance: 31m
      - actions: [delete Namespace pr-1]

  - name: one that is already overdue still gets its hour
    objects:
      Namespace pr-1: {annotations: {kubetend.io/expires: "2025-01-01"}}
    steps:
      - advance: 59m
      - actions: [event Namespace pr-1]
      - advance: 2m
      - actions: [delete Namespace pr-1]
