apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {namespace: monitoring, name: main}
spec: {}
---
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {namespace: monitoring, name: edge}
spec: {}
---
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {namespace: shop, name: main}
spec: {}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {namespace: shop, name: web}
spec: {selector: {}, endpoints: [{port: metrics}]}
status:
  bindings:
    - {group: monitoring.coreos.com, resource: prometheuses, namespace: monitoring, name: main}
    - {group: monitoring.coreos.com, resource: prometheuses, namespace: monitoring, name: edge}
    - {group: monitoring.coreos.com, resource: prometheuses, namespace: shop, name: main}
    - group: monitoring.coreos.com
      resource: prometheusagents
      namespace: monitoring
      name: main
      conditions: [{type: Accepted, status: "True", lastTransitionTime: "2025-06-01T00:00:00Z"}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {namespace: monitoring, name: nodes}
spec: {selector: {}, endpoints: [{port: metrics}]}
status:
  bindings:
    - {group: monitoring.coreos.com, resource: prometheuses, namespace: monitoring, name: main}
