objects:
  - cluster/crds.yaml
  - Prometheus monitoring/main: {spec: {}}
    Prometheus monitoring/edge: {spec: {}}
    Prometheus shop/main: {spec: {}}
    Alertmanager monitoring/main: {spec: {}}
    ServiceMonitor shop/web:
      spec: &spec {selector: {}, endpoints: []}
      status:
        bindings:
          - &main {group: monitoring.coreos.com, resource: prometheuses, namespace: monitoring, name: main}
          # Each of these differs from the first in one field.
          - <<: *main
            name: edge
            conditions: [{type: Accepted, status: "True", lastTransitionTime: "2025-06-01T00:00:00Z"}]
          - {<<: *main, namespace: shop}
          - {<<: *main, resource: alertmanagers}
          - {<<: *main, group: example.com}
    ServiceMonitor monitoring/nodes: {spec: *spec, status: {bindings: [*main]}}
    ServiceMonitor shop/unbound: {spec: *spec}

tests:
  - name: every live workload of an installed type carries the finalizer
    steps:
      - actions:
          - addFinalizer Prometheus monitoring/main: monitoring.coreos.com/status-cleanup
          - addFinalizer Prometheus monitoring/edge
          - addFinalizer Prometheus shop/main
          - addFinalizer Alertmanager monitoring/main: monitoring.coreos.com/status-cleanup

  - name: monitors in every namespace lose that one binding, and only then does the finalizer go
    steps:
      - delete: Prometheus monitoring/main
      - did: [patch ServiceMonitor shop/web, removeFinalizer Prometheus monitoring/main]
      - did: [patch ServiceMonitor monitoring/nodes, removeFinalizer Prometheus monitoring/main]
      - gone: Prometheus monitoring/main
      - assert:
          ServiceMonitor monitoring/nodes: size(object.status.bindings) == 0
          ServiceMonitor shop/unbound: "!has(object.status)"
          ServiceMonitor shop/web:
            - size(object.status.bindings) == 4
            - object.status.bindings[0].name == 'edge'
            - object.status.bindings[0].conditions[0].type == 'Accepted'

  - name: workloads deleted at once each take their own binding
    steps:
      - delete: [Prometheus monitoring/main, Prometheus monitoring/edge, Alertmanager monitoring/main]
      - gone: [Prometheus monitoring/main, Prometheus monitoring/edge, Alertmanager monitoring/main]
      - assert:
          ServiceMonitor shop/web: >-
            object.status.bindings.map(b, b.group + ' ' + b.namespace) ==
            ['monitoring.coreos.com shop', 'example.com monitoring']

  - name: a PrometheusAgent and a ThanosRuler are treated likewise
    objects:
      PrometheusAgent monitoring/main: {spec: {}}
      ThanosRuler monitoring/main: {spec: {}}
      ServiceMonitor monitoring/nodes:
        status:
          bindings: [{<<: *main, resource: prometheusagents}, *main, {<<: *main, resource: thanosrulers}]
    steps:
      - delete: &others [PrometheusAgent monitoring/main, ThanosRuler monitoring/main]
      - gone: *others
      - assert:
          ServiceMonitor monitoring/nodes: object.status.bindings.map(b, b.resource) == ['prometheuses']

  - name: the finalizer stays while a status write fails
    steps:
      - fail: ServiceMonitor shop/web
      - delete: Prometheus monitoring/edge
      - advance: 10m
      - deleting: Prometheus monitoring/edge
      - errors: [Prometheus monitoring/edge]
      - fail: []
      - advance: 1m
      - gone: Prometheus monitoring/edge
      - assert:
          ServiceMonitor shop/web: "!object.status.bindings.exists(b, b.name == 'edge')"

  - name: a dry run writes nothing
    dryRun: true
    steps:
      - did: [addFinalizer Prometheus monitoring/main]
      - assert:
          Prometheus monitoring/main: "!has(object.metadata.finalizers)"
      - delete: Prometheus monitoring/main
      - assert:
          ServiceMonitor shop/web: size(object.status.bindings) == 5
