# Each verb has a type to itself, so that no permission is granted twice.
rules:
  - name: timer
    description: Does not read namespaceObject.
    resource: secrets
    for: 1h
    actions: [{event: {type: Normal, reason: Seen}}]
  - name: call
    resource: services
    actions: [{http: {url: "https://example.com"}}]
  - name: job-at-home
    resource: serviceaccounts
    actions: [{job: {spec: {template: {spec: {containers: [{name: a, image: a}]}}}}}]
  - name: conditions
    resource: [pods, widgets.example.com]
    actions: [{setCondition: {type: A, status: "True", reason: B}}]
  - name: no-conditions
    resource: {group: example.com, version: v1, resource: gadgets}
    actions: [{removeCondition: A}]
  - name: scale
    resource: [deployments.v1.apps, {resource: sts}]
    actions: [{patch: {subresource: scale, merge: {spec: {replicas: 0}}}}]
  - name: status
    resource: cj
    actions: [{patch: {subresource: status, merge: {status: {active: []}}}}]
  - name: create
    resource: limitranges
    actions:
      - create: {object: {apiVersion: v1, kind: Endpoints, metadata: {name: a}}}
      - create: {object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}}}
      - create: {object: {apiVersion: example.com/v1, kind: Policy, metadata: {name: a}}}
      - create: {object: {apiVersion: example.com/v1, kind: Class, metadata: {name: a}}}
  - name: steps
    resource: databases.example.com
    related:
      claims: {resource: pvc, owned: true}
      y: {resource: [rs, ds], owned: true}
      read: {resource: pdb}
    actions:
      - cleanup:
          finalizer: example.com/adopted
          steps:
            - {when: "true", onError: continue, delete: {target: claims}}
            - patch: {target: y, merge: {metadata: {labels: {a: b}}}}
            - wait: size(related.read) == 0
  - name: finalizer
    resource: podtemplates
    actions: [{addFinalizer: example.com/added}, {cleanup: {}}]
  - name: delete
    resource: resourcequotas
    actions: [{wait: "true"}, {delete: {}}]
  - name: expire
    resource: ingresses
    actions: [{deleteExpired: {after: 1h}}]
  - name: evict
    resource: pods
    actions: [{evict: {}}]
  - name: notice
    resource: replicationcontrollers
    actions:
      - delete:
          notice:
            period: 1h
            steps: [{create: {object: {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: a}}}}]
  - name: kept-status
    resource: reporters.example.com
    status: {seen: true}
    actions: [wait: {until: "true", message: never}]
  - name: apply
    resource: replicationcontrollers
    reportTo: Ready
    rbac: {bind: [ClusterRole/edit, Role/*], escalate: [Role/deployer]}
    actions:
      - apply: {prune: false, object: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}}}
      - apply: {replace: true, object: {apiVersion: example.com/v1, kind: Replaced, metadata: {name: a}}}
      - id: pruned
        forEach: "['a']"
        apply: {prune: true, object: {apiVersion: example.com/v1, kind: Child, metadata: {name: "${item}"}}}
