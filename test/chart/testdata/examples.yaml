# For each example, objects that make it act. The fields are those of the type `example`.
abandoned-finalizers:
  alone: true
  objects:
    - "{apiVersion: operator.example.com/v1, kind: Widget, metadata: {name: a, finalizers: [operator.example.com/cleanup]}}"
  delete: a
  actions: [event, removeFinalizer]
dangling-hpas:
  objects:
    - |
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {name: a}
      spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gone}}
  actions: [delete]
dangling-ingresses:
  objects:
    - "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {defaultBackend: {service: {name: gone, port: {number: 80}}}}}"
  actions: [delete]
empty-replicasets:
  objects:
    - |
      apiVersion: apps/v1
      kind: ReplicaSet
      metadata: {name: a}
      spec:
        replicas: 0
        selector: {matchLabels: {a: b}}
        template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}
  actions: [delete]
finished-jobs:
  objects:
    - |
      apiVersion: batch/v1
      kind: Job
      metadata: {name: a}
      spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
      status:
        startTime: "2020-01-01T00:00:00Z"
        conditions:
          - {type: FailureTarget, status: "True"}
          - {type: Failed, status: "True", lastTransitionTime: "2020-01-01T00:00:00Z"}
  actions: [delete]
finished-pods:
  objects:
    - "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}], schedulingGates: [{name: a}]}, status: {phase: Succeeded}}"
  actions: [delete]
night-scale-down:
  replace:
    ${variables.morning}: 0 7 29 2 *
  objects:
    - |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: a, labels: {scale-down: nightly}}
      spec:
        selector: {matchLabels: {a: b}}
        template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}
  actions: [patch]
pending-pods:
  objects:
    - "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}"
  actions: [delete]
pipeline-runs:
  replace: {"default: 5": "default: 1"}
  objects:
    - |
      apiVersion: tekton.dev/v1
      kind: PipelineRun
      metadata: {name: a, labels: {tekton.dev/pipeline: p}}
      status: {completionTime: "2020-01-01T00:00:00Z", conditions: [{type: Succeeded, status: "True"}]}
    - |
      apiVersion: tekton.dev/v1
      kind: PipelineRun
      metadata: {name: b, labels: {tekton.dev/pipeline: p}}
      status: {completionTime: "2020-01-01T00:00:00Z", conditions: [{type: Succeeded, status: "True"}]}
  actions: [delete]
preview-namespaces:
  readsAll: true
  replace: {"https://chat.example.com": $ENDPOINT, "default: 1d": "default: 3s", "default: 1h": "default: 3s"}
  objects:
    - "{apiVersion: v1, kind: Namespace, metadata: {name: $NAMESPACE, labels: {environment: preview}}}"
  actions: [http, event, delete]
released-volumes:
  clusterOnly: PersistentVolumes are cluster-scoped
  objects:
    - |
      apiVersion: v1
      kind: PersistentVolume
      metadata: {name: $NAMESPACE}
      spec: {storageClassName: scratch, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /a}}
      status: {phase: Released}
  actions: [delete]
restart-on-secret-change:
  # The first digest is made wrong, as if the Secret had changed since.
  replace: {"'absent' : digest": "'absent' : key"}
  objects:
    - '{apiVersion: v1, kind: Secret, metadata: {name: a, labels: {restart-on-change: "true"}}}'
    - |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: a}
      spec:
        selector: {matchLabels: {a: b}}
        template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a, envFrom: [{secretRef: {name: a}}]}]}}
  actions: [create, patch]
terminating-pods:
  objects:
    - |
      apiVersion: v1
      kind: Pod
      metadata: {name: a}
      spec: {nodeName: gone, terminationGracePeriodSeconds: 1, containers: [{name: a, image: a}]}
      status: {phase: Running}
  delete: a
  actions: [delete]
ttl-markers:
  # Its permissions on "*" would hide what another example lacks.
  alone: true
  objects:
    - "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, annotations: {kubetend.io/ttl: 1s}}}"
  actions: [delete]
unused-configmaps:
  readsAll: true
  clusterOnly: A user may be cluster-scoped
  objects:
    - &opted-in '{apiVersion: v1, kind: Namespace, metadata: {name: $NAMESPACE, labels: {cleanup-unused: "true"}}}'
    - "{apiVersion: v1, kind: ConfigMap, metadata: {name: unwanted}}"
  actions: [delete]
unused-pvcs:
  readsAll: true
  clusterOnly: A user may be cluster-scoped
  objects:
    - *opted-in
    - "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: unwanted}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
  actions: [delete]
unused-secrets:
  readsAll: true
  clusterOnly: A user may be cluster-scoped
  objects:
    - *opted-in
    # Not "unwanted": an unbound claim of that name would spare it.
    - "{apiVersion: v1, kind: Secret, metadata: {name: obsolete}}"
  actions: [delete]
empty-namespaces:
  readsAll: true
  clusterOnly: A namespace that holds tend's Role is not empty
  objects:
    - '{apiVersion: v1, kind: Namespace, metadata: {name: $NAMESPACE, labels: {delete-when-empty: "true"}}}'
  actions: [delete]
helm-release-expiry:
  alone: true
  clusterOnly: A release has cluster-scoped objects
  objects:
    - "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, annotations: {meta.helm.sh/release-name: a, meta.helm.sh/release-namespace: $NAMESPACE}}}"
    - "{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.a.v1, labels: {owner: helm, name: a, version: '1', status: deployed, release-ttl: 1s}}}"
  actions: [delete]
idle-load-balancers:
  objects:
    - *opted-in
    - "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: LoadBalancer, ports: [{port: 80}], selector: {a: b}}}"
  actions: [delete]
old-helm-revisions:
  replace: {"default: 3": "default: 1", "owner=helm,": "owner=helm,name=example,"}
  objects:
    - "{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.example.v1, labels: {owner: helm, name: example, version: '1', status: superseded}}}"
    - "{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.example.v2, labels: {owner: helm, name: example, version: '2', status: superseded}}}"
    - "{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.example.v3, labels: {owner: helm, name: example, version: '3', status: deployed}}}"
  actions: [delete]
orphaned-helm-claims:
  readsAll: true
  clusterOnly: A user may be cluster-scoped
  objects:
    - *opted-in
    - |
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data-a-0, labels: {app.kubernetes.io/instance: a}}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  actions: [delete]
recycle-pods:
  objects:
    - |
      apiVersion: apps/v1
      kind: ReplicaSet
      metadata: {name: a}
      spec:
        replicas: 2
        selector: {matchLabels: {a: b}}
        template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}
      status: {replicas: 2, readyReplicas: 2}
    - |
      apiVersion: v1
      kind: Pod
      metadata: {name: a, labels: {recycle: "true"}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: a, uid: $UID}]}
      spec: {containers: [{name: a, image: a}]}
      status: {phase: Running}
  actions: [evict]

demo:
  replace: {"[demo]": "[$NAMESPACE]"}
  objects:
    - "{apiVersion: example.com/v1, kind: Database, metadata: {name: orders}}"
    - "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {purpose: scratch}}}"
  delete: orders
  actions: [addFinalizer, setCondition, delete, removeFinalizer]
quickstart:
  replace: {"[ci]": "[$NAMESPACE]"}
  objects:
    - |
      apiVersion: batch/v1
      kind: Job
      metadata: {name: a}
      spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
      status:
        startTime: "2020-01-01T00:00:00Z"
        completionTime: "2020-01-01T00:00:00Z"
        conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]
  actions: [delete]

arangodb:
  clusterOnly: PersistentVolumes are cluster-scoped
  objects:
    - "{apiVersion: storage.arangodb.com/v1alpha, kind: ArangoLocalStorage, metadata: {name: $NAMESPACE}, spec: {storageClass: {name: fast}}}"
    - |
      apiVersion: v1
      kind: Pod
      metadata: {namespace: arangodb, name: $NAMESPACE, labels: {role: provisioner}}
      spec: {nodeName: $NAMESPACE, containers: [{name: a, image: a, ports: [{containerPort: $PORT}]}]}
      status: {phase: Running, podIP: 127.0.0.1, conditions: [{type: Ready, status: "True"}]}
    - |
      apiVersion: v1
      kind: PersistentVolume
      metadata:
        name: $NAMESPACE
        annotations: {storage.arangodb.com/node-name: $NAMESPACE}
        finalizers: [storage.arangodb.com/cleanup]
        ownerReferences: [{apiVersion: storage.arangodb.com/v1alpha, kind: ArangoLocalStorage, name: $NAMESPACE, uid: $UID}]
      spec:
        storageClassName: fast
        accessModes: [ReadWriteOnce]
        capacity: {storage: 1Gi}
        local: {path: /a}
        nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}
      status: {phase: Available}
  actions: [patch, delete, http, removeFinalizer]
kubeblocks:
  objects:
    - |
      apiVersion: dataprotection.kubeblocks.io/v1alpha1
      kind: Backup
      metadata: {name: a}
      spec: {backupPolicyName: p, backupMethod: m}
      status: {phase: Completed, expiration: "2020-01-01T00:00:00Z"}
  actions: [delete]
kubeblocks-keep-newest:
  objects:
    - |
      apiVersion: dataprotection.kubeblocks.io/v1alpha1
      kind: Backup
      metadata: {name: a}
      spec: {backupPolicyName: p, backupMethod: m}
      status: {phase: Failed, expiration: "2020-01-01T00:00:00Z"}
  actions: [delete]
openshift:
  clusterOnly: ClusterOperators are cluster-scoped
  objects:
    - |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {namespace: openshift-machine-api, name: machine-api-operator}
      spec:
        selector: {matchLabels: {a: b}}
        template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a, env: [{name: RELEASE_VERSION, value: v1}]}]}}
  actions: [create, patch, setCondition, event]
prometheus:
  objects:
    - |
      apiVersion: monitoring.coreos.com/v1
      kind: ServiceMonitor
      metadata: {name: web}
      spec: {selector: {}, endpoints: [{port: a}]}
      status: {bindings: [{group: monitoring.coreos.com, resource: prometheuses, namespace: $NAMESPACE, name: a}]}
    - "{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: a}, spec: {}}"
  delete: a
  actions: [addFinalizer, patch, removeFinalizer]
rabbitmq:
  objects:
    - "{apiVersion: rabbitmq.com/v1beta1, kind: RabbitmqCluster, metadata: {name: a}, spec: {}}"
    - |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: a-server, ownerReferences: [{apiVersion: rabbitmq.com/v1beta1, kind: RabbitmqCluster, name: a, uid: $UID}]}
      spec:
        selector: {matchLabels: {a: b}}
        template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}
    - |
      apiVersion: v1
      kind: Pod
      metadata: {name: a-server-0, labels: {app.kubernetes.io/name: a}}
      spec: {containers: [{name: a, image: a}]}
      status: {phase: Running}
  delete: a
  actions: [addFinalizer, patch, delete, removeFinalizer]
copied-secret:
  clusterOnly: It copies between namespaces that come and go
  replace: {"'shared'": "'$NAMESPACE'"}
  objects:
    - "{apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {example.com/copy-to: .*}}, data: {a: eA==}}"
    - "{apiVersion: v1, kind: Namespace, metadata: {name: $NAMESPACE-copy, labels: {example.com/copy-secret: a}}}"
  actions: [apply]
service-per-pod:
  objects:
    - |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: a, labels: {example.com/service-per-pod: "true"}}
      spec:
        selector: {matchLabels: {a: b}}
        template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a, ports: [{containerPort: 80}]}]}}
  actions: [apply]
closed-pull-requests:
  replace:
    "labelSelector: environment=preview": "labelSelector: environment=$NAMESPACE"
    https://api.github.com: $ENDPOINT
    ${secret('github-token')}: none
  answers:
    /repos/example/shop/pulls/17: '{"number": 17, "state": "closed", "closed_at": "2020-01-01T00:00:00Z"}'
  objects:
    - "{apiVersion: v1, kind: Namespace, metadata: {name: $NAMESPACE, labels: {environment: $NAMESPACE, example.com/pull-request: '17'}}}"
  actions: [http, delete]
idle-previews:
  replace:
    "labelSelector: environment=preview": "labelSelector: environment=$NAMESPACE"
    http://prometheus.monitoring:9090: $ENDPOINT
    https://chat.example.com: $ENDPOINT
    "period: 1d": "period: 1s"
  answers:
    /api/v1/query: '{"status": "success", "data": {"result": [{"value": [1, "0"]}]}}'
    /post: '{"ok": true}'
  objects:
    - "{apiVersion: v1, kind: Namespace, metadata: {name: $NAMESPACE, labels: {environment: $NAMESPACE}}}"
  actions: [http, delete]
blue-green:
  objects:
    - "{apiVersion: platform.example.com/v1, kind: BlueGreen, metadata: {name: a}, spec: {image: web}}"
  actions: [apply, setCondition]
web-app:
  objects:
    - "{apiVersion: platform.example.com/v1, kind: WebApp, metadata: {name: a}, spec: {image: web}}"
  delete: a
  actions: [addFinalizer, create, apply, setCondition, delete]
tenant:
  clusterOnly: Tenants are cluster-scoped
  replace:
    "'shared'": "'$NAMESPACE'"
    https://registry.example.com: http://127.0.0.1:${object.metadata.annotations.port}
    response.body.id: string(response.status)
  objects:
    - "{apiVersion: v1, kind: Secret, metadata: {name: pull}, data: {.dockerconfigjson: e30=}}"
    - "{apiVersion: platform.example.com/v1, kind: Tenant, metadata: {name: a, annotations: {port: '$PORT'}}, spec: {members: [ann]}}"
  delete: a
  actions: [addFinalizer, apply, setCondition, delete, removeFinalizer]
