objects:
  Secret shared/registry:
    annotations: {example.com/copy-to: team-.*}
    data: {user: Ym90, password: b25l}
  Namespace team-a: {labels: &asks {example.com/copy-secret: registry}}
  Namespace team-b: {labels: *asks}
  Namespace team-c:
  Namespace not-team-d: {labels: *asks}

tests:
  - name: a Namespace gets a copy if it asks and the source consents
    steps:
      - actions: [apply Secret team-a/registry, apply Secret team-b/registry]
      - patch: {Namespace team-c: {labels: *asks}}
      - actions: [apply Secret team-c/registry]
      - advance: 1d
      - actions: []

  - name: the copies follow the source, and lose its removed keys
    steps:
      - patch: {Secret shared/registry: {data: {user: null, password: dHdv}}}
      - assert:
          Secret team-a/registry: "object.data == {'password': 'dHdv'}"
          Secret team-b/registry: "object.data == {'password': 'dHdv'}"

  - name: a copy that is edited or deleted comes back
    steps:
      - patch: {Secret team-a/registry: {data: {password: eA==, more: eA==}}}
      - delete: Secret team-b/registry
      - assert:
          Secret team-a/registry: "object.data == {'user': 'Ym90', 'password': 'b25l'}"
          Secret team-b/registry: "object.data == {'user': 'Ym90', 'password': 'b25l'}"

  - name: a missing source wipes nothing
    steps:
      - actions: [apply Secret team-a/registry, apply Secret team-b/registry]
      - delete: Secret shared/registry
      - advance: 1d
      - actions: []

  - name: a copy goes when the consent or the label does
    steps:
      - actions: [apply Secret team-a/registry, apply Secret team-b/registry]
      - patch: {Secret shared/registry: {annotations: {example.com/copy-to: team-a}}}
      - actions: [delete Secret team-b/registry]
      - patch: {Namespace team-a: {labels: {example.com/copy-secret: null}}}
      - actions: [delete Secret team-a/registry]

  - name: a team's own Secret of that name is left alone
    objects:
      Secret team-a/registry: {data: {own: eA==}}
    steps:
      - errors: [this entry did not make it]
      - patch: {Namespace team-a: {labels: {example.com/copy-secret: null}}}
      - actions: [apply Secret team-b/registry]

  - name: a source that is made again without its annotation takes no copy at once
    steps:
      - delete: Secret shared/registry
      - apply: {Secret shared/registry: {data: {user: eA==}}}
      - advance: 2d
      - exists: [Secret team-a/registry, Secret team-b/registry]

  - name: the copies of a source that is deleted for good go after three days
    steps:
      - delete: Secret shared/registry
      - advance: 3d
      - gone: [Secret team-a/registry, Secret team-b/registry]

  - name: the copies follow a source to another type
    steps:
      - delete: Secret shared/registry
      - apply: {Secret shared/registry: {annotations: {example.com/copy-to: team-.*}, type: example.com/token, data: {user: eA==}}}
      - assert: {Secret team-a/registry: "object.type == 'example.com/token' && object.data == {'user': 'eA=='}"}
