upstreamCRDs: [prometheuses.monitoring.coreos.com, servicemonitors.monitoring.coreos.com]
steps:
  - claim: A dry run adds no finalizer.
    start: dry
    logged: [would change, addFinalizer, Prometheus monitoring/main]
    quiet: true

  - claim: Every live workload of an installed type carries the finalizer.
    start: live
    apply:
      - {apiVersion: monitoring.coreos.com/v1, kind: Alertmanager, metadata: {namespace: monitoring, name: main}, spec: {}}
    holds:
      Prometheus monitoring/main: &finalized ["object.metadata.finalizers == ['monitoring.coreos.com/status-cleanup']"]
      Prometheus monitoring/edge: *finalized
      Prometheus shop/main: *finalized
      Alertmanager monitoring/main: *finalized

  - claim: A dry run changes no binding and releases no finalizer.
    start: dry
    delete: [Prometheus monitoring/main]
    logged: [would change, ServiceMonitor shop/web]
    quiet: true

  - claim: If a status write fails, the finalizer stays.
    fail: {verbs: patch, resources: servicemonitors}
    start: live
    event: [Warning, Prometheus main]
    holds:
      Prometheus monitoring/main: *finalized

  - claim: Monitors in every namespace lose that binding and no other, and only then does the finalizer go.
    heal: true
    gone: [Prometheus monitoring/main]
    wrote: [[patch servicemonitors], [patch servicemonitors], [patch prometheuses main, finalizers]]
    holds:
      ServiceMonitor monitoring/nodes: ["size(object.status.bindings) == 0"]
      ServiceMonitor shop/web:
        - >-
          object.status.bindings.map(b, b.resource + ' ' + b.namespace + '/' + b.name) ==
          ['prometheuses monitoring/edge', 'prometheuses shop/main', 'prometheusagents monitoring/main']
        - object.status.bindings[2].conditions[0].type == 'Accepted'

  - claim: Two deleted at once lose their bindings, and one that is added meanwhile stays.
    hold: {verbs: patch, resources: servicemonitors}
    delete: [Prometheus monitoring/edge, Prometheus shop/main]
    patch:
      ServiceMonitor shop/web:
        status:
          bindings:
            - {group: monitoring.coreos.com, resource: prometheuses, namespace: monitoring, name: edge}
            - {group: monitoring.coreos.com, resource: prometheuses, namespace: shop, name: main}
            - {group: monitoring.coreos.com, resource: prometheusagents, namespace: monitoring, name: main}
            - {group: monitoring.coreos.com, resource: prometheuses, namespace: shop, name: newcomer}
    gone: [Prometheus monitoring/edge, Prometheus shop/main]
    holds:
      ServiceMonitor shop/web:
        - object.status.bindings.map(b, b.resource + ' ' + b.name) == ['prometheusagents main', 'prometheuses newcomer']

  - claim: At rest there are no writes.
    start: live
    quiet: true
