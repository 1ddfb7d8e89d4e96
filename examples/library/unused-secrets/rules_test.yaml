objects:
  Namespace shop: {labels: {cleanup-unused: "true"}}
  Secret shop/unused: &opaque {type: Opaque}

tests:
  - name: an unused Secret goes after 30 days, and one that any kind of workload names stays
    objects:
      Secret shop/pod: *opaque
      Pod shop/app:
        spec:
          <<: &pod {containers: [{name: app, image: app}]}
          volumes: [{name: v, secret: {secretName: pod}}]
      Secret shop/podtemplate: *opaque
      PodTemplate shop/app:
        template: {spec: {<<: *pod, volumes: [{name: v, secret: {secretName: podtemplate}}]}}
      Secret shop/deployment: *opaque
      Deployment shop/app:
        spec:
          replicas: 0
          selector: {matchLabels: {app: app}}
          template:
            metadata: {labels: {app: app}}
            spec: {<<: *pod, volumes: [{name: v, secret: {secretName: deployment}}]}
      Secret shop/replicaset: *opaque
      ReplicaSet shop/app:
        spec:
          selector: {matchLabels: {app: app}}
          template:
            metadata: {labels: {app: app}}
            spec: {<<: *pod, volumes: [{name: v, secret: {secretName: replicaset}}]}
      Secret shop/statefulset: *opaque
      StatefulSet shop/app:
        spec:
          selector: {matchLabels: {app: app}}
          template:
            metadata: {labels: {app: app}}
            spec: {<<: *pod, volumes: [{name: v, secret: {secretName: statefulset}}]}
      Secret shop/daemonset: *opaque
      DaemonSet shop/app:
        spec:
          selector: {matchLabels: {app: app}}
          template:
            metadata: {labels: {app: app}}
            spec: {<<: *pod, volumes: [{name: v, secret: {secretName: daemonset}}]}
      Secret shop/replicationcontroller: *opaque
      ReplicationController shop/app:
        spec:
          selector: {app: app}
          template:
            metadata: {labels: {app: app}}
            spec: {<<: *pod, volumes: [{name: v, secret: {secretName: replicationcontroller}}]}
      Secret shop/job: *opaque
      Job shop/app:
        spec:
          template:
            spec: {<<: *pod, restartPolicy: Never, volumes: [{name: v, secret: {secretName: job}}]}
      Secret shop/cronjob: *opaque
      CronJob shop/app:
        spec:
          schedule: "@yearly"
          jobTemplate:
            spec:
              template:
                spec: {<<: *pod, restartPolicy: Never, volumes: [{name: v, secret: {secretName: cronjob}}]}
    steps:
      - advance: 29d23h59m
      - actions: []
      - advance: 2m
      - actions: [delete Secret shop/unused]
      - advance: 60d
      - actions: []

  - name: one that an Ingress or a ServiceAccount names stays
    objects:
      Secret shop/certificate: *opaque
      Secret shop/passwords: *opaque
      Secret shop/client-ca: *opaque
      Ingress shop/web:
        annotations:
          nginx.ingress.kubernetes.io/auth-secret: passwords
          nginx.ingress.kubernetes.io/auth-tls-secret: shop/client-ca
        spec:
          defaultBackend: {service: {name: web, port: {number: 80}}}
          tls: [{secretName: certificate}]
      Secret shop/registry: {type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: e30=}}
      ServiceAccount shop/builder: {imagePullSecrets: [{name: registry}]}
    steps:
      - advance: 60d
      - actions: [delete Secret shop/unused]

  - name: releases, tokens, TLS keys and managed Secrets stay, as do namespaces that did not opt in
    objects:
      Secret shop/sh.helm.release.v1.web.v1: {type: helm.sh/release.v1, labels: {owner: helm}}
      Secret shop/token:
        type: kubernetes.io/service-account-token
        annotations: {kubernetes.io/service-account.name: deployer}
      Secret shop/gateway: {type: kubernetes.io/tls, data: {tls.crt: eA==, tls.key: eA==}}
      Secret shop/chart: {<<: *opaque, labels: {app.kubernetes.io/managed-by: Helm}}
      Secret shop/kept: {<<: *opaque, annotations: {helm.sh/resource-policy: keep}}
      Secret shop/repository: {<<: *opaque, labels: {argocd.argoproj.io/secret-type: repository}}
      Secret shop/owned: {<<: *opaque, owner: Deployment shop/operator}
      Secret bank/unused: *opaque
    steps:
      - advance: 60d
      - actions: [delete Secret shop/unused]

  - name: what a sidecar, an operator, a custom object, a storage driver or a rollback needs stays
    objects:
      Secret shop/datasource: {<<: *opaque, labels: {grafana_datasource: "1"}}
      Secret shop/argo-by-label: {<<: *opaque, labels: {app.kubernetes.io/instance: shop}}
      Secret shop/mirrored: {<<: *opaque, annotations: {replicator.v1.mittwald.de/replicate-to: "*"}}
      Secret shop/csi-rbd-key: *opaque
      Secret shop/signing-key: *opaque
      Deployment shop/signer:
        spec:
          selector: {matchLabels: {app: signer}}
          template:
            metadata: {labels: {app: signer}}
            spec: {containers: [{name: app, image: app, env: [{name: KEY_SECRET, value: signing-key}]}]}
      Secret shop/dns-token: *opaque
      Issuer shop/acme: {apiVersion: cert-manager.io/v1, spec: {apiTokenSecretRef: {name: dns-token}}}
      Secret shop/previous: *opaque
      ControllerRevision shop/db-1:
        revision: 1
        data: {spec: {template: {spec: {volumes: [{name: v, secret: {secretName: previous}}]}}}}
    steps:
      - advance: 60d
      - actions: [delete Secret shop/unused]

  - name: what a StorageClass or a configuration file names stays
    objects:
      Secret shop/passphrase: {type: Opaque}
      StorageClass encrypted:
        provisioner: disks.example.com
        parameters: {csi.storage.k8s.io/node-stage-secret-name: passphrase, csi.storage.k8s.io/node-stage-secret-namespace: shop}
      Secret shop/db-login: {type: Opaque}
      ConfigMap shop/settings: {data: {config: "database:\n  passwordFrom:\n    name: db-login\n"}}
    steps:
      - advance: 60d
      - actions: [delete Secret shop/unused]

  - name: nothing goes that a custom workload may read, even between its runs
    objects:
      CronWorkflow shop/nightly: {apiVersion: argoproj.io/v1alpha1, spec: {workflowSpec: {serviceAccountName: runner}}}
      RoleBinding shop/runner:
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
        subjects: [{kind: ServiceAccount, name: runner}]
    steps:
      - advance: 60d
      - actions: []
      - delete: CronWorkflow shop/nightly
      - advance: 30d
      - actions: [delete Secret shop/unused]

  - name: what a program of another namespace is told of, or is let in to read, stays
    objects:
      Secret shop/by-flags: *opaque
      Pod tools/agent: {spec: {containers: [{name: app, image: app, args: [--secret-namespace=shop, --secret-name=by-flags]}]}}
      Secret shop/disk-key: *opaque
      ConfigMap tools/driver: {data: {keys.json: '{"secretName": "disk-key"}'}}
      Role shop/operated: {rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]}
      RoleBinding shop/operated:
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: operated}
        subjects: [{kind: ServiceAccount, name: operator, namespace: tools}]
      # A deployment tool has such a binding in every namespace.
      RoleBinding shop/deployer:
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
        subjects: [{kind: ServiceAccount, name: deployer, namespace: tools}]
    steps:
      - advance: 60d
      - actions: []
      - delete: RoleBinding shop/operated
      - advance: 30d
      - actions: [delete Secret shop/unused]
