tests:
  - name: each family of markers is honoured, on any type
    objects:
      ConfigMap shop/tend: {annotations: {kubetend.io/ttl: 1h}}
      Secret shop/janitor: {annotations: {janitor/ttl: 2h}}
      ServiceAccount shop/kyverno: {labels: {cleanup.kyverno.io/ttl: 3h}}
      ClusterRole twin: {annotations: {k8s-ttl-controller.twin.sh/ttl: 4h}}
      Namespace demo: {annotations: {kubetend.io/expires: "2026-01-02"}}
    steps:
      - advance: 59m
      - actions: []
      - advance: 1m
      - actions: [delete ConfigMap shop/tend]
      - advance: 1h
      - actions: [delete Secret shop/janitor]
      - advance: 1h
      - actions: [delete ServiceAccount shop/kyverno]
      - advance: 1h
      - actions: [delete ClusterRole twin]
      - advance: 20h
      - actions: [delete Namespace demo]

  - name: unmarked, kept, protected and inherited markers delete nothing
    objects:
      ConfigMap shop/unmarked:
      ConfigMap shop/forever: {annotations: {janitor/ttl: 1h, kubetend.io/ttl: forever}}
      ConfigMap shop/ignored: {annotations: {kubetend.io/ttl: 1h, kubetend.io/ignore: "true"}}
      ConfigMap kube-system/protected: {annotations: {kubetend.io/ttl: 1h}}
      Endpoints shop/web: {labels: {cleanup.kyverno.io/ttl: 1h}}
      ReplicaSet shop/web-1:
        owner: Deployment shop/web
        annotations: {janitor/ttl: 1h}
        spec:
          selector: {matchLabels: {app: web}}
          template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}
    steps:
      - advance: 30d
      - actions: []

  - name: a value that does not parse is an error, whatever the other markers say
    objects:
      ConfigMap shop/typo: {annotations: {kubetend.io/ttl: 1h, janitor/ttl: 7 days}}
    steps:
      - advance: 30d
      - errors: [7 days]
      - actions: []

  - name: Kyverno's propagation policy is followed
    objects:
      ConfigMap shop/orphan:
        labels: &ttl {cleanup.kyverno.io/ttl: 1h}
        annotations: {cleanup.kyverno.io/propagation-policy: Orphan}
      ConfigMap shop/foreground:
        labels: *ttl
        annotations: {cleanup.kyverno.io/propagation-policy: Foreground}
      ConfigMap shop/misspelt:
        labels: *ttl
        annotations: {cleanup.kyverno.io/propagation-policy: orphan}
    steps:
      - advance: 1h
      - actions:
          - delete ConfigMap shop/orphan: propagation=Orphan
          - delete ConfigMap shop/foreground: propagation=Foreground
          - event ConfigMap shop/misspelt: Warning UnknownPropagationPolicy
