objects:
  Secret dev/sh.helm.release.v1.pr7.v1: {labels: {owner: helm, name: pr7, version: "1", status: superseded, release-ttl: 3d}}
  Secret dev/sh.helm.release.v1.pr7.v2: {labels: {owner: helm, name: pr7, version: "2", status: deployed, release-ttl: 3d}}
  ConfigMap dev/pr7: &part
    annotations: &pr7 {meta.helm.sh/release-name: pr7, meta.helm.sh/release-namespace: dev}
  ServiceAccount dev/pr7: *part
  ClusterRole pr7: *part

tests:
  - name: an expired release goes whole, its latest revision last, and takes nothing else along
    objects:
      Secret dev/sh.helm.release.v1.main.v1: {labels: {owner: helm, name: main, version: "1", status: deployed}}
      ConfigMap dev/main: {annotations: {<<: *pr7, meta.helm.sh/release-name: main}}
      ConfigMap dev/of-a-namesake: &namesake {annotations: {<<: *pr7, meta.helm.sh/release-namespace: qa}}
      ClusterRole of-a-namesake: *namesake
      ConfigMap dev/kept: {annotations: {<<: *pr7, helm.sh/resource-policy: keep}}
      ConfigMap dev/copied-annotations: {<<: *part, owner: Deployment dev/operator}
    steps:
      - advance: 2d23h59m
      - actions: []
      - advance: 1m
      - did: [delete ConfigMap dev/pr7, delete Secret dev/sh.helm.release.v1.pr7.v2]
      - actions:
          - delete ClusterRole pr7
          - delete ConfigMap dev/pr7
          - delete ServiceAccount dev/pr7
          - delete Secret dev/sh.helm.release.v1.pr7.v1
          - delete Secret dev/sh.helm.release.v1.pr7.v2

  - name: an upgrade holds it, and starts the time again even if it fails
    steps:
      - advance: 2d
      - apply:
          Secret dev/sh.helm.release.v1.pr7.v3: {labels: {owner: helm, name: pr7, version: "3", status: pending-upgrade, release-ttl: 3d}}
      - advance: 2d
      - patch: {Secret dev/sh.helm.release.v1.pr7.v3: {labels: {status: failed}}}
      - actions: []
      - advance: 1d
      - gone: [ConfigMap dev/pr7, Secret dev/sh.helm.release.v1.pr7.v2, Secret dev/sh.helm.release.v1.pr7.v3]

  - name: keep-until on one object holds the whole release
    objects:
      Secret dev/sh.helm.release.v1.pr7.v2: {annotations: {kubetend.io/keep-until: "2026-01-10"}}
      ServiceAccount dev/pr7: {annotations: {kubetend.io/keep-until: "2026-01-12T00:00:00Z"}}
    steps:
      - advance: 2026-01-11T23:59:00Z
      - actions: []
      - advance: 2m
      - gone: [ConfigMap dev/pr7, Secret dev/sh.helm.release.v1.pr7.v2]

  - name: an ignored object spares the release, and so does Flux
    objects:
      ConfigMap dev/pr7: {annotations: {kubetend.io/ignore: "true"}}
    steps:
      - advance: 30d
      - patch: {ServiceAccount dev/pr7: {labels: {helm.toolkit.fluxcd.io/name: pr7}}}
      - delete: ConfigMap dev/pr7
      - advance: 30d
      - actions: []

  - name: the history stays until the last object has gone
    objects:
      ConfigMap dev/pr7: {finalizers: [example.com/hold]}
    steps:
      - advance: 4d
      - exists: [Secret dev/sh.helm.release.v1.pr7.v1, Secret dev/sh.helm.release.v1.pr7.v2]
      - purge: ConfigMap dev/pr7
      - gone: [Secret dev/sh.helm.release.v1.pr7.v1, Secret dev/sh.helm.release.v1.pr7.v2]

  - name: a copy that has only the release's annotations stays
    objects:
      # Its manifest lists the ConfigMap and the ServiceAccount.
      Secret dev/sh.helm.release.v1.pr7.v2:
        data:
          release: SDRzSUFBQUFBQUFDQTIyTU1RN0NNQXdBdjJLRmxjeEkzaEFyVEIweGc1VzZ5RUp4cXNSbGlmSjNFRjFaVDNmWFEyYlRSWm9IaEJCakpEdkFWTGFhQklISlhtb3p3cVhZb3M4YnIyUlpuR2QyUnVqRytTdXQ5VFRJZnVVdVg3VTVtYnJraG5Edk81eWt2alhKT2FXeW1SL2g3Mlk4eU1MNEFCYWdLYnFUQUFBQQ==
      PersistentVolumeClaim dev/backup: {<<: *part, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
    steps:
      - advance: 4d
      - gone: [ConfigMap dev/pr7, ServiceAccount dev/pr7, Secret dev/sh.helm.release.v1.pr7.v2]
      - exists: PersistentVolumeClaim dev/backup

  - name: ignore on a revision outlasts an upgrade
    objects:
      Secret dev/sh.helm.release.v1.pr7.v1: {annotations: {kubetend.io/ignore: "true"}}
    steps:
      - advance: 30d
      - actions: []

  - name: a lifetime that a rollback has brought back does not count
    objects:
      Secret dev/sh.helm.release.v1.pr7.v2: {labels: {status: superseded, release-ttl: null}}
      Secret dev/sh.helm.release.v1.pr7.v3: {labels: {owner: helm, name: pr7, version: "3", status: deployed, release-ttl: 3d}}
    steps:
      - advance: 30d
      - actions: [event Secret dev/sh.helm.release.v1.pr7.v3: LifetimeRevived]
