objects:
  - cluster/crds.yaml
  - Secret shared/pull: {type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: e30=}}
    Tenant acme: {spec: {members: [ann, bob]}}

tests:
  - name: a Tenant gets all its parts
    steps:
      - &registers {answer: {status: 201, body: {id: t-42}}}
      - assert:
          Tenant acme: &ready condition(object, 'Ready').status == 'True'
          ResourceQuota tenant-acme/tenant: object.spec.hard.pods == '10'
          RoleBinding tenant-acme/member-ann: object.subjects[0].name == 'ann'
      - did:
          - addFinalizer Tenant acme
          - apply Namespace tenant-acme
          - apply RoleBinding tenant-acme/member-bob
          - apply NetworkPolicy tenant-acme/default-deny
          - http Tenant acme: '{"name":"acme"}'
          - apply Secret tenant-acme/pull

  - name: a policy that someone opens is closed again
    steps:
      - *registers
      - patch: {NetworkPolicy tenant-acme/default-deny: {spec: {ingress: [{}], podSelector: {matchLabels: {none: none}}}}}
      - assert:
          NetworkPolicy tenant-acme/default-deny: "!has(object.spec.ingress) && size(object.spec.?podSelector.orValue({})) == 0"

  - name: a member loses access while another entry fails
    steps:
      - *registers
      - exists: RoleBinding tenant-acme/member-bob
      - fail: ResourceQuota tenant-acme/tenant
      - patch: {Tenant acme: {spec: {members: [ann], pods: 20}}}
      - gone: RoleBinding tenant-acme/member-bob
      - errors: [apply quota]
      - assert: {Tenant acme: "condition(object, 'Ready').message.contains('apply quota')"}
      - fail: []
      - advance: 1m
      - assert: {Tenant acme: *ready}

  - name: Ready says why a member still has access
    steps:
      - *registers
      - exists: RoleBinding tenant-acme/member-bob
      - fail: RoleBinding tenant-acme/member-bob
      - patch: {Tenant acme: {spec: {members: [ann]}}}
      - errors: [pruning RoleBinding tenant-acme/member-bob]
      - assert:
          Tenant acme:
            - condition(object, 'Ready').status == 'False'
            - condition(object, 'Ready').message.contains('pruning RoleBinding tenant-acme/member-bob')

  - name: the cleanup uses the saved id, and revokes access before it releases
    steps:
      - *registers
      - assert: {Tenant acme: *ready}
      - delete: Tenant acme
      - did:
          - http Tenant acme: DELETE https://registry.example.com/tenants/t-42
          - delete RoleBinding tenant-acme/member-ann
          - delete RoleBinding tenant-acme/member-bob
          - delete Namespace tenant-acme
          - removeFinalizer Tenant acme

  - name: nothing but the cleanup deletes the Namespace, so keep-until holds it
    steps:
      - *registers
      - assert: {Namespace tenant-acme: "!has(object.metadata.ownerReferences)"}
      - patch: {Namespace tenant-acme: {annotations: {kubetend.io/keep-until: $now+1h}}}
      - delete: Tenant acme
      - gone: RoleBinding tenant-acme/member-ann
      - exists: Namespace tenant-acme
      - advance: 1h
      - deleting: Namespace tenant-acme
      - gone: Tenant acme

  - name: a member whose name is invalid keeps no other from being revoked
    steps:
      - *registers
      - exists: RoleBinding tenant-acme/member-bob
      - patch: {Tenant acme: {spec: {members: [ann, ops/eve]}}}
      - gone: RoleBinding tenant-acme/member-bob
      - errors: [member-ops/eve]
      - assert: {Tenant acme: "condition(object, 'Ready').reason == 'Failed'"}

  - name: a registration whose answer was lost is removed by name
    steps:
      - answer: 504
      - errors: [http register]
      - answer: {status: 200, url: "?name="}
      - delete: Tenant acme
      - did:
          - http Tenant acme: DELETE https://registry.example.com/tenants?name=acme
          - removeFinalizer Tenant acme

  - name: Ready says that a protected binding keeps a member's access
    steps:
      - *registers
      - patch: {RoleBinding tenant-acme/member-bob: {annotations: {kubetend.io/ignore: "true"}}}
      - patch: {Tenant acme: {spec: {members: [ann]}}}
      - exists: RoleBinding tenant-acme/member-bob
      - assert:
          Tenant acme:
            - condition(object, 'Ready').status == 'False'
            - condition(object, 'Ready').message.contains('apply members skips RoleBinding tenant-acme/member-bob')

  - name: a policy that is replaced with one that lacks tend's marks is closed again
    steps:
      - *registers
      - patch:
          NetworkPolicy tenant-acme/default-deny:
            metadata: {annotations: null, labels: null, managedFields: [{}]}
            spec: {policyTypes: [Egress]}
      - assert:
          NetworkPolicy tenant-acme/default-deny: object.spec.policyTypes == ['Ingress']
          Tenant acme: *ready
