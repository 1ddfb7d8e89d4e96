objects:
  Secret shop/password: &secret {labels: {restart-on-change: "true"}, data: {value: b25l}}
  Secret shop/token: *secret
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
  StatefulSet shop/owned: {<<: *web, owner: Deployment shop/operator}
  Deployment shop/unrelated:
    spec:
      selector: *selector
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}

tests:
  - name: only a change of data restarts, once, and only the workloads that use the Secret
    steps:
      - actions: [patch Deployment shop/web, patch Deployment shop/web]
      - assert: {Deployment shop/web: "!has(object.spec.template.metadata.annotations)"}
      - patch:
          Secret shop/password: {annotations: {note: rotate soon}}
          Secret shop/unlabelled: {data: {value: dHdv}}
      - actions: []
      - patch: {Secret shop/password: {data: {value: dHdv}}}
      - actions: [patch Deployment shop/web: '"template"']
      - advance: 1d
      - delete: Secret shop/password
      - actions: []
