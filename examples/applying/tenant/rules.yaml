rules:
  - name: tenants
    description: Gives a Tenant a Namespace with its members, quota, policy and pull Secret, and registers it outside.
    resource: tenants.platform.example.com
    reportTo: Ready
    rbac: {bind: [ClusterRole/edit]}
    variables:
      home: "'tenant-' + object.metadata.name"
      shared: "'shared'"
    related:
      pull: {resource: secrets, namespace: "${variables.shared}", name: pull}
    actions:
      - addFinalizer: platform.example.com/tenant
      # Pruned by the cleanup, and not owned: Kubernetes would delete an owned Namespace past every guard.
      - id: namespace
        apply:
          prune: {archive: {keepFor: 14d, secrets: true}}
          object: {apiVersion: v1, kind: Namespace, metadata: {name: "${variables.home}"}}
      # Members come next, so that no failure further down delays a revocation.
      - id: members
        forEach: object.spec.?members.orValue([])
        onError: continue
        apply:
          prune: true
          object:
            apiVersion: rbac.authorization.k8s.io/v1
            kind: RoleBinding
            metadata: {name: "member-${item}", namespace: "${variables.home}"}
            roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
            subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "${item}"}]
      # These adopt, or a member could make one their own with `kubectl replace`.
      - id: quota
        onError: continue
        apply:
          adopt: true
          exclusive: true
          object:
            apiVersion: v1
            kind: ResourceQuota
            metadata: {name: tenant, namespace: "${variables.home}"}
            spec: {hard: {pods: "${string(object.spec.?pods.orValue(10))}"}}
      - id: default-deny
        onError: continue
        apply:
          adopt: true
          exclusive: true
          object:
            apiVersion: networking.k8s.io/v1
            kind: NetworkPolicy
            metadata: {name: default-deny, namespace: "${variables.home}"}
            spec: {podSelector: {}, policyTypes: [Ingress]}
      - id: register
        http:
          url: https://registry.example.com/tenants
          body: {name: "${object.metadata.name}"}
          save: {externalID: response.body.id}
      - id: source
        wait: size(related.pull) == 1
      - id: pull-secret
        apply:
          adopt: true
          exclusive: true
          object:
            apiVersion: v1
            kind: Secret
            metadata: {name: pull, namespace: "${variables.home}"}
            type: kubernetes.io/dockerconfigjson
            data: ${related.pull[0].data}
      - cleanup:
          steps:
            - when: has(saved.externalID)
              http: {method: DELETE, url: "https://registry.example.com/tenants/${saved.externalID}", okStatus: [404]}
            # The registry may have made a registration whose answer never came, or was never saved.
            - when: "!has(saved.externalID)"
              http: {method: DELETE, url: "https://registry.example.com/tenants?name=${object.metadata.name}", okStatus: [404]}
