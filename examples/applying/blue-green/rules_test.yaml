objects:
  - cluster/crds.yaml
  - BlueGreen shop/web: {spec: {image: "web:1"}}

# The side of web:1 is web-11e05582, and that of web:2 is web-d40609d2.
tests:
  - name: the Service switches only once the new side is ready, and then the old side goes
    steps:
      - gone: Service shop/web
      - &first
        patch:
          Deployment shop/web-11e05582: &available
            status:
              {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1,
               conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}
      - &next {patch: {BlueGreen shop/web: {spec: {image: "web:2"}}}}
      - exists: [Deployment shop/web-11e05582, Deployment shop/web-d40609d2]
      - &unswitched
        assert:
          Service shop/web: object.spec.selector.side == 'web-11e05582'
          BlueGreen shop/web: object.status.serving == 'web:1'
      - assert: {BlueGreen shop/web: "condition(object, 'Ready').message.endsWith('web:2 is starting')"}
      - patch: {Deployment shop/web-d40609d2: *available}
      - did: [apply Service shop/web: web-d40609d2, delete Deployment shop/web-11e05582]
      - assert: {BlueGreen shop/web: "condition(object, 'Ready').status == 'True' && object.status.serving == 'web:2'"}

  - name: a side that fails gets no traffic, and goes with a rollback
    steps:
      - *first
      - *next
      - patch:
          Deployment shop/web-d40609d2:
            status: {observedGeneration: 1, conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}
      - assert: {BlueGreen shop/web: "condition(object, 'Ready').reason == 'Failed'"}
      - *unswitched
      - patch: {BlueGreen shop/web: {spec: {image: "web:1"}}}
      - gone: Deployment shop/web-d40609d2
      - *unswitched
      - assert: {BlueGreen shop/web: "condition(object, 'Ready').status == 'True'"}

  - name: a Service that is deleted in mid-rollout comes back with the side that served
    steps:
      - *first
      - *next
      - patch: {BlueGreen shop/web: {spec: {image: "web:3"}}}
      - delete: Service shop/web
      - *unswitched
      - exists: Deployment shop/web-11e05582
