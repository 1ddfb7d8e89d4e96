objects:
  Secret shop/password: &secret {labels: {restart-on-change: "true"}, data: {value: b25l}}
  Secret shop/token: *secret
  ConfigMap shop/settings: {labels: {restart-on-change: "true"}, data: {value: one}}
  Secret shop/unlabelled: {data: {value: b25l}}
  Deployment shop/web: &web
    spec:
      selector: &selector {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
            - name: app
              image: app
              envFrom: [{secretRef: {name: password}}, {secretRef: {name: token}}, {secretRef: {name: unlabelled}}]
          volumes: [{name: v, projected: {sources: [{configMap: {name: settings}}]}}]
  StatefulSet shop/owned: {<<: *web, owner: Deployment shop/operator}
  Deployment shop/unrelated:
    spec:
      selector: *selector
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}

tests:
  - name: only a change of data restarts, once, and only the workloads that use the Secret
    steps:
      - actions: [create ConfigMap shop/restart-digests-13fc5b5c800e5d2a]
      - patch:
          Secret shop/password: {annotations: {note: rotate soon}}
          Secret shop/unlabelled: {data: {value: dHdv}}
      - advance: 1h
      - actions: []
      - patch: {Secret shop/password: {data: {value: dHdv}}}
      - advance: 1m
      - actions: &restart
          - patch Deployment shop/web: '"template"'
          - patch ConfigMap shop/restart-digests-13fc5b5c800e5d2a
      - advance: 1d
      - delete: Secret shop/password
      - advance: 1h
      - actions: []

  - name: changes that come seconds apart share one rollout, and a ConfigMap counts too
    steps:
      - actions: [create ConfigMap shop/restart-digests-13fc5b5c800e5d2a]
      - patch: {Secret shop/password: {data: {value: dHdv}}}
      - advance: 5s
      - patch: {Secret shop/token: {data: {value: dHdv}}}
      - advance: 5s
      - patch: {ConfigMap shop/settings: {data: {value: two}}}
      - advance: 1h
      - actions: *restart
      - patch: {ConfigMap shop/settings: {data: {value: three}}}
      - advance: 1h
      - actions: *restart

  - name: a Secret that opts in later restarts nothing until it changes
    steps:
      - patch: {Secret shop/unlabelled: {labels: {restart-on-change: "true"}}}
      - advance: 1h
      - actions: [create ConfigMap shop/restart-digests-13fc5b5c800e5d2a, patch ConfigMap shop/restart-digests-13fc5b5c800e5d2a]
      - patch: {Secret shop/unlabelled: {data: {value: dHdv}}}
      - advance: 1h
      - actions: *restart

  - name: a sync that replaces the Secret and then the Deployment still ends with new Pods
    steps:
      - patch: {Secret shop/password: {data: {value: dHdv}}}
      - patch: &replace {Deployment shop/web: {metadata: {annotations: null}, spec: {template: {metadata: {annotations: null}}}}}
      - advance: 2m
      - assert: &stamped {Deployment shop/web: has(object.spec.template.metadata.annotations)}
      # Again, while the rollout may be under way.
      - patch: *replace
      - advance: 2m
      - assert: *stamped

  - name: a later rollback is left alone, since its Pods read the Secret as it is
    steps:
      - patch: {Secret shop/password: {data: {value: dHdv}}}
      - advance: 1h
      - patch: *replace
      - advance: 1h
      - assert: {Deployment shop/web: "!has(object.spec.template.metadata.annotations)"}

  - name: an optional Secret that is made after the Pods have started restarts them
    objects:
      Deployment shop/api:
        spec:
          selector: *selector
          template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app, envFrom: [{secretRef: {name: late, optional: true}}]}]}}
    steps:
      - advance: 1d
      - actions: [create ConfigMap shop/restart-digests-13fc5b5c800e5d2a]
      - apply: {Secret shop/late: *secret}
      - advance: 1m
      - did: [patch Deployment shop/api: restarted-for]
      - assert: {Deployment shop/web: "!has(object.spec.template.metadata.annotations)"}
