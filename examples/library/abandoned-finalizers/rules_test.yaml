objects:
  - cluster/crds.yaml
  - Widget shop/blocked: {finalizers: [operator.example.com/cleanup, example.com/backup]}
    Widget shop/live: {finalizers: [operator.example.com/cleanup]}
    Deployment widget-system/widget-operator: &operator
      spec:
        replicas: 0
        selector: {matchLabels: {app: operator}}
        template: {metadata: {labels: {app: operator}}, spec: {containers: [{name: app, image: app}]}}

tests:
  - name: that one finalizer goes, from blocked objects only, an hour after the operator
    steps:
      - delete: Widget shop/blocked
      - advance: 7d
      - actions: []
      - delete: Deployment widget-system/widget-operator
      - advance: 59m
      - actions: []
      - advance: 2m
      - actions:
          - event Widget shop/blocked: Warning FinalizerAbandoned
          - removeFinalizer Widget shop/blocked: operator.example.com/cleanup
      - assert:
          Widget shop/blocked: object.metadata.finalizers == ['example.com/backup']

  - name: an operator that is installed again within the hour keeps its say
    steps:
      - delete: [Deployment widget-system/widget-operator, Widget shop/blocked]
      - advance: 50m
      - apply: {Deployment widget-system/widget-operator: *operator}
      - advance: 7d
      - actions: []
