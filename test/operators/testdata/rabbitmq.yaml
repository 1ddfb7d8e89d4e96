upstreamCRDs: [rabbitmqclusters.rabbitmq.com]
steps:
  - claim: Every live cluster carries the finalizer.
    start: live
    apply:
      - {apiVersion: rabbitmq.com/v1beta1, kind: RabbitmqCluster, metadata: {namespace: mq, name: bare}, spec: {}}
      - apiVersion: v1
        kind: Pod
        metadata: {namespace: staging, name: orders-server-0, labels: {app.kubernetes.io/name: orders}}
        spec: {containers: [{name: rabbitmq, image: rabbitmq}]}
    holds:
      RabbitmqCluster mq/orders: &finalized
        - object.metadata.finalizers == ['deletion.finalizers.rabbitmqclusters.rabbitmq.com']
      RabbitmqCluster mq/billing: *finalized
      RabbitmqCluster mq/replaced: *finalized
      RabbitmqCluster mq/bare: *finalized

  - claim: At rest there are no writes.
    start: live
    quiet: true

  - claim: Its own Pods are labelled, although one changes meanwhile, and then the StatefulSet is deleted.
    hold: {verbs: patch, resources: pods}
    delete: [RabbitmqCluster mq/orders]
    patch:
      Pod mq/orders-server-0: {metadata: {labels: {other: writer}}}
    gone: [RabbitmqCluster mq/orders, StatefulSet mq/orders-server]
    wrote: [[patch pods orders-server-0], [delete statefulsets orders-server], [patch rabbitmqclusters orders]]
    holds:
      Pod mq/orders-server-0: [object.metadata.labels.skipPreStopChecks == 'true', object.metadata.labels.other == 'writer']
      Pod mq/billing-server-0: &unlabelled ["!has(object.metadata.labels.skipPreStopChecks)"]
      Pod staging/orders-server-0: *unlabelled

  - claim: A namesake's StatefulSet and Pods are left alone, and having none is fine.
    delete: [RabbitmqCluster mq/replaced, RabbitmqCluster mq/bare]
    gone: [RabbitmqCluster mq/replaced, RabbitmqCluster mq/bare]
    holds:
      StatefulSet mq/replaced-server: &live ["!has(object.metadata.deletionTimestamp)"]
      Pod mq/replaced-server-0: *unlabelled

  - claim: Errors are reported and the finalizer is still released.
    fail: {verbs: "patch,delete", resources: "pods,statefulsets"}
    delete: [RabbitmqCluster mq/billing]
    logged: ['"error"', RabbitmqCluster mq/billing, StatefulSet mq/billing-server]
    gone: [RabbitmqCluster mq/billing]
    holds:
      StatefulSet mq/billing-server: *live
