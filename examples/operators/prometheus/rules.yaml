rules:
  - name: prometheus-status-bindings
    description: Takes a deleted workload out of the status of every ServiceMonitor that it was bound to.
    # A type that is not installed is picked up when it appears.
    resource:
      - prometheuses.monitoring.coreos.com
      - prometheusagents.monitoring.coreos.com
      - alertmanagers.monitoring.coreos.com
      - thanosrulers.monitoring.coreos.com
    variables:
      plural: >-
        {'Prometheus': 'prometheuses', 'PrometheusAgent': 'prometheusagents',
         'Alertmanager': 'alertmanagers', 'ThanosRuler': 'thanosrulers'}[object.kind]
      binding: >-
        ['monitoring.coreos.com', variables.plural, object.metadata.namespace, object.metadata.name]
    related:
      monitors:
        resource: servicemonitors.monitoring.coreos.com
        namespace: "*"
        where: >-
          item.?status.?bindings.orValue([]).exists(b,
            [b.group, b.resource, b.namespace, b.name] == variables.binding)
    actions:
      - addFinalizer: monitoring.coreos.com/status-cleanup
      - cleanup:
          steps:
            # This replaces the whole list. The write carries the resourceVersion
            # that was read, so it cannot undo another writer's change.
            - patch:
                target: monitors
                subresource: status
                merge:
                  status:
                    bindings: >-
                      ${item.status.bindings.filter(b,
                        [b.group, b.resource, b.namespace, b.name] != variables.binding)}
