objects:
  - cluster/crds.yaml
  - RabbitmqCluster mq/orders: {spec: {}}
    StatefulSet mq/orders-server:
      owner: RabbitmqCluster mq/orders
      spec:
        selector: {matchLabels: &orders {app.kubernetes.io/name: orders}}
        template:
          metadata: {labels: *orders}
          spec: &pod {containers: [{name: rabbitmq, image: rabbitmq}]}
    Pod mq/orders-server-0: {labels: *orders, spec: *pod}
    Pod mq/orders-server-1: {labels: *orders, spec: *pod}
    Pod mq/billing-server-0: {labels: {app.kubernetes.io/name: billing}, spec: *pod}
    Pod staging/orders-server-0: {labels: *orders, spec: *pod}

tests:
  - name: its own Pods are labelled, then the StatefulSet is deleted, then the finalizer goes
    steps:
      - actions:
          - addFinalizer RabbitmqCluster mq/orders: deletion.finalizers.rabbitmqclusters.rabbitmq.com
      - delete: RabbitmqCluster mq/orders
      - did: [patch Pod mq/orders-server-0, delete StatefulSet mq/orders-server]
      - did: [patch Pod mq/orders-server-1, delete StatefulSet mq/orders-server, removeFinalizer RabbitmqCluster mq/orders]
      - assert:
          Pod mq/orders-server-0: object.metadata.labels.skipPreStopChecks == 'true'
          Pod mq/orders-server-1: object.metadata.labels.skipPreStopChecks == 'true'
          Pod mq/billing-server-0: "!has(object.metadata.labels.skipPreStopChecks)"
          Pod staging/orders-server-0: "!has(object.metadata.labels.skipPreStopChecks)"
      - gone: [StatefulSet mq/orders-server, RabbitmqCluster mq/orders]

  - name: the StatefulSet and Pods of a namesake with another UID are left alone
    objects:
      StatefulSet mq/orders-server:
        metadata:
          ownerReferences:
            - {apiVersion: rabbitmq.com/v1beta1, kind: RabbitmqCluster, name: orders, uid: another-uid}
    steps:
      - delete: RabbitmqCluster mq/orders
      - actions: [addFinalizer RabbitmqCluster mq/orders, removeFinalizer RabbitmqCluster mq/orders]

  - name: Pods that are already gone are fine
    steps:
      - delete: [Pod mq/orders-server-0, Pod mq/orders-server-1]
      - delete: RabbitmqCluster mq/orders
      - gone: [StatefulSet mq/orders-server, RabbitmqCluster mq/orders]

  - name: a StatefulSet that is already gone is fine
    steps:
      - delete: StatefulSet mq/orders-server
      - delete: RabbitmqCluster mq/orders
      - actions: [addFinalizer RabbitmqCluster mq/orders, removeFinalizer RabbitmqCluster mq/orders]

  - name: errors are reported and the finalizer is still released
    steps:
      - fail: [Pod mq/orders-server-0, StatefulSet mq/orders-server]
      - delete: RabbitmqCluster mq/orders
      - errors: [orders-server-0, StatefulSet mq/orders-server]
      - gone: RabbitmqCluster mq/orders
      - exists: StatefulSet mq/orders-server
