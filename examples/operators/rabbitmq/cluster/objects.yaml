# An API server assigns UIDs of its own: correct the owner references after applying this.
apiVersion: rabbitmq.com/v1beta1
kind: RabbitmqCluster
metadata: {namespace: mq, name: orders, uid: orders-uid}
spec: {}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  namespace: mq
  name: orders-server
  ownerReferences: [{apiVersion: rabbitmq.com/v1beta1, kind: RabbitmqCluster, name: orders, uid: orders-uid}]
spec:
  selector: {matchLabels: {app.kubernetes.io/name: orders}}
  template:
    metadata: {labels: {app.kubernetes.io/name: orders}}
    spec: {containers: [{name: rabbitmq, image: rabbitmq}]}
---
apiVersion: v1
kind: Pod
metadata: {namespace: mq, name: orders-server-0, labels: {app.kubernetes.io/name: orders}}
spec: {containers: [{name: rabbitmq, image: rabbitmq}]}
---
apiVersion: rabbitmq.com/v1beta1
kind: RabbitmqCluster
metadata: {namespace: mq, name: billing, uid: billing-uid}
spec: {}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  namespace: mq
  name: billing-server
  ownerReferences: [{apiVersion: rabbitmq.com/v1beta1, kind: RabbitmqCluster, name: billing, uid: billing-uid}]
spec:
  selector: {matchLabels: {app.kubernetes.io/name: billing}}
  template:
    metadata: {labels: {app.kubernetes.io/name: billing}}
    spec: {containers: [{name: rabbitmq, image: rabbitmq}]}
---
apiVersion: v1
kind: Pod
metadata: {namespace: mq, name: billing-server-0, labels: {app.kubernetes.io/name: billing}}
spec: {containers: [{name: rabbitmq, image: rabbitmq}]}
---
apiVersion: rabbitmq.com/v1beta1
kind: RabbitmqCluster
metadata: {namespace: mq, name: replaced, uid: replaced-uid}
spec: {}
---
# This one belongs to another cluster of the same name.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  namespace: mq
  name: replaced-server
  ownerReferences: [{apiVersion: rabbitmq.com/v1beta1, kind: RabbitmqCluster, name: replaced, uid: another-uid}]
spec:
  selector: {matchLabels: {app.kubernetes.io/name: replaced}}
  template:
    metadata: {labels: {app.kubernetes.io/name: replaced}}
    spec: {containers: [{name: rabbitmq, image: rabbitmq}]}
---
apiVersion: v1
kind: Pod
metadata: {namespace: mq, name: replaced-server-0, labels: {app.kubernetes.io/name: replaced}}
spec: {containers: [{name: rabbitmq, image: rabbitmq}]}
