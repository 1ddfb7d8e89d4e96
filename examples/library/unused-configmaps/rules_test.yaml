objects:
  Namespace shop: {labels: {cleanup-unused: "true"}}
  ConfigMap shop/unused:

tests:
  - name: an unused ConfigMap goes after a week, and one that any kind of workload names stays
    objects:
      ConfigMap shop/pod:
      Pod shop/app:
        spec:
          <<: &pod {containers: [{name: app, image: app}]}
          volumes: [{name: v, configMap: {name: pod}}]
      ConfigMap shop/podtemplate:
      PodTemplate shop/app:
        template: {spec: {<<: *pod, volumes: [{name: v, configMap: {name: podtemplate}}]}}
      ConfigMap shop/deployment:
      Deployment shop/app:
        spec:
          replicas: 0
          selector: {matchLabels: {app: app}}
          template:
            metadata: {labels: {app: app}}
            spec: {<<: *pod, volumes: [{name: v, configMap: {name: deployment}}]}
      ConfigMap shop/replicaset:
      ReplicaSet shop/app:
        spec:
          selector: {matchLabels: {app: app}}
          template:
            metadata: {labels: {app: app}}
            spec: {<<: *pod, volumes: [{name: v, configMap: {name: replicaset}}]}
      ConfigMap shop/statefulset:
      StatefulSet shop/app:
        spec:
          selector: {matchLabels: {app: app}}
          template:
            metadata: {labels: {app: app}}
            spec: {<<: *pod, volumes: [{name: v, configMap: {name: statefulset}}]}
      ConfigMap shop/daemonset:
      DaemonSet shop/app:
        spec:
          selector: {matchLabels: {app: app}}
          template:
            metadata: {labels: {app: app}}
            spec: {<<: *pod, volumes: [{name: v, configMap: {name: daemonset}}]}
      ConfigMap shop/replicationcontroller:
      ReplicationController shop/app:
        spec:
          selector: {app: app}
          template:
            metadata: {labels: {app: app}}
            spec: {<<: *pod, volumes: [{name: v, configMap: {name: replicationcontroller}}]}
      ConfigMap shop/job:
      Job shop/app:
        spec:
          template:
            spec: {<<: *pod, restartPolicy: Never, volumes: [{name: v, configMap: {name: job}}]}
      ConfigMap shop/cronjob:
      CronJob shop/app:
        spec:
          schedule: "@yearly"
          jobTemplate:
            spec:
              template:
                spec: {<<: *pod, restartPolicy: Never, volumes: [{name: v, configMap: {name: cronjob}}]}
      Pod elsewhere/app:
        spec: {<<: *pod, volumes: [{name: v, configMap: {name: unused}}]}
    steps:
      - advance: 6d23h59m
      - actions: []
      - advance: 2m
      - actions: [delete ConfigMap shop/unused]
      - advance: 30d
      - actions: []

  - name: what Kubernetes, Helm or another manager keeps stays, as do namespaces that did not opt in
    objects:
      ConfigMap shop/kube-root-ca.crt:
      ConfigMap shop/sh.helm.release.v1.web.v1: {labels: {owner: helm}}
      ConfigMap shop/chart: {labels: {app.kubernetes.io/managed-by: Helm}}
      ConfigMap shop/hook: {annotations: {helm.sh/hook: pre-upgrade}}
      ConfigMap shop/flux: {labels: {kustomize.toolkit.fluxcd.io/name: apps}}
      ConfigMap shop/argo: {annotations: {argocd.argoproj.io/tracking-id: "shop:/ConfigMap:shop/argo"}}
      ConfigMap shop/lock: {annotations: {control-plane.alpha.kubernetes.io/leader: "{}"}}
      ConfigMap shop/owned: {owner: Deployment shop/operator}
      ConfigMap shop/held: {finalizers: [example.com/in-use]}
      ConfigMap bank/unused:
    steps:
      - advance: 30d
      - actions: [delete ConfigMap shop/unused]

  - name: a short use starts the week again
    steps:
      - advance: 6d
      - apply:
          Pod shop/once:
            spec: {containers: [{name: app, image: app, envFrom: [{configMapRef: {name: unused}}]}]}
      - delete: Pod shop/once
      - advance: 6d
      - actions: []
      - advance: 2d
      - actions: [delete ConfigMap shop/unused]

  - name: what a sidecar, an operator, a custom object or a rollback needs stays
    objects:
      ConfigMap shop/dashboard: {labels: {grafana_dashboard: "1"}}
      ConfigMap shop/argocd-cm: {labels: {app.kubernetes.io/part-of: argocd}}
      ConfigMap shop/argo-by-label: {labels: {app.kubernetes.io/instance: shop}}
      ConfigMap shop/mirrored: {annotations: {reflector.v1.k8s.emberstack.com/reflection-allowed: "true"}}
      ConfigMap shop/tcp-services:
      Deployment shop/proxy:
        spec:
          selector: {matchLabels: {app: proxy}}
          template:
            metadata: {labels: {app: proxy}}
            spec: {containers: [{name: app, image: app, args: [--configmap=$(POD_NAMESPACE)/tcp-services]}]}
      ConfigMap shop/values:
      HelmRelease shop/web: {apiVersion: helm.toolkit.fluxcd.io/v2, spec: {valuesFrom: [{kind: ConfigMap, name: values}]}}
      ConfigMap shop/previous:
      ControllerRevision shop/db-1:
        revision: 1
        data: {spec: {template: {spec: {volumes: [{name: v, configMap: {name: previous}}]}}}}
      ConfigMap shop/restored: {labels: {app: old, velero.io/restore-name: monday}}
    steps:
      - advance: 30d
      - actions: [delete ConfigMap shop/unused, delete ConfigMap shop/restored]

  - name: a name counts in an annotation, in the text of another ConfigMap, and from another namespace
    objects:
      ConfigMap shop/headers:
      Ingress edge/web: {annotations: {proxy.example.com/custom-headers: shop/headers}, spec: {rules: [host: example.com]}}
      ConfigMap shop/included:
      ConfigMap shop/index: {labels: {app.kubernetes.io/managed-by: Helm}, data: {index.json: '{"files": "first\nincluded", "x": "not-unused"}'}}
      ConfigMap shop/policy:
      Gateway edge/web: {apiVersion: gateway.example.com/v1, spec: {policies: [policy]}}
      ConfigMap shop/banner:
      Namespace edge: {annotations: {example.com/banner: banner}}
      ConfigMap shop/tend-history: {annotations: {kubetend.io/ignore: "true"}, data: {receipts.jsonl.gz: shop/unused}}
      Service shop/copy: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"was": "unused"}'}, spec: {ports: [port: 80]}}
    steps:
      - advance: 30d
      - actions: [delete ConfigMap shop/unused]
      - delete: Ingress edge/web
      - advance: 7d
      - actions: [delete ConfigMap shop/headers]

  - name: nothing goes while a program of the namespace may read it through the API
    objects:
      Deployment shop/operator: &operator
        spec:
          selector: {matchLabels: {app: operator}}
          template: {metadata: {labels: {app: operator}}, spec: {serviceAccountName: operator, containers: [{name: main, image: main}]}}
      Role shop/reader: {rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]}
      RoleBinding shop/reader:
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
        subjects: [{kind: ServiceAccount, name: operator, namespace: shop}]
    steps:
      - advance: 30d
      - actions: []
      - patch: {Role shop/reader: {rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [lock], verbs: [get]}]}}
      - advance: 6d
      - apply:
          ClusterRole viewer: {rules: [{apiGroups: [""], resources: [configmaps], verbs: [list]}]}
          ClusterRoleBinding everyone:
            roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: viewer}
            subjects: [{kind: Group, name: "system:serviceaccounts:shop"}]
      - advance: 30d
      - actions: []
      - delete: Deployment shop/operator
      - advance: 7d
      - actions: [delete ConfigMap shop/unused]
