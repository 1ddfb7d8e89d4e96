objects:
  - cluster/crds.yaml
  - WebApp shop/store: {spec: {image: "store:1", replicas: 2}}

tests:
  - name: each part waits for the one before it
    steps:
      - actions:
          - addFinalizer WebApp shop/store
          - create Secret shop/store-db
          - apply Service shop/store-db
          - apply StatefulSet shop/store-db
          - setCondition WebApp shop/store: the database is starting
      - assert: {Secret shop/store-db: "size(base64.decode(object.data.password)) == 32"}
      - &database
        patch:
          StatefulSet shop/store-db:
            status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1}
      - actions:
          - apply Job shop/store-migrate
          - setCondition WebApp shop/store: the migration is running
      - &migrated
        patch:
          Job shop/store-migrate:
            status:
              startTime: $now
              completionTime: $now
              conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]
      - actions:
          - apply Deployment shop/store
          - apply Service shop/store
          - setCondition WebApp shop/store: the Deployment is rolling out
      - &rolled-out
        patch:
          Deployment shop/store:
            status:
              {observedGeneration: 1, replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2,
               conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}
      - assert:
          WebApp shop/store:
            - condition(object, 'Ready').status == 'True'
            - object.status.url == 'http://store.shop.svc' && object.status.readyReplicas == 2
            - object.status.observedGeneration == object.metadata.generation

  - name: a new image is migrated before it is rolled out
    steps:
      - *database
      - *migrated
      - *rolled-out
      - patch: {WebApp shop/store: {spec: {image: "store:2"}}}
      - deleting: Job shop/store-migrate # Until its Pods are gone.
      - purge: Job shop/store-migrate
      - did: [delete Job shop/store-migrate, apply Job shop/store-migrate: "store:2"]
      - assert:
          WebApp shop/store: condition(object, 'Ready').status == 'False' && object.status.readyReplicas == 2
          Deployment shop/store: object.spec.template.spec.containers[0].image == 'store:1'
      - *migrated
      - assert:
          WebApp shop/store: condition(object, 'Ready').message.endsWith('the Deployment is rolling out')
          Deployment shop/store: object.spec.template.spec.containers[0].image == 'store:2'

  - name: a failed migration is reported, and the next image gets a new one
    steps:
      - *database
      - patch:
          Job shop/store-migrate:
            status: {startTime: $now, conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]}
      - assert: {WebApp shop/store: "condition(object, 'Ready').reason == 'Failed'"}
      - gone: Deployment shop/store
      - patch: {WebApp shop/store: {spec: {image: "store:2"}}}
      - purge: Job shop/store-migrate
      - assert: {WebApp shop/store: "condition(object, 'Ready').message.endsWith('the migration is running')"}

  - name: it is torn down in reverse, and no part holds the rest for more than a minute
    steps:
      - *database
      - *migrated
      - delete: WebApp shop/store
      - gone: Service shop/store
      - deleting: Deployment shop/store
      - exists: [Job shop/store-migrate, StatefulSet shop/store-db]
      - assert: {WebApp shop/store: "condition(object, 'Ready').message.endsWith('until Deployment shop/store is gone')"}
      - purge: Deployment shop/store
      - deleting: Job shop/store-migrate
      - exists: StatefulSet shop/store-db
      - advance: 1m
      - deleting: StatefulSet shop/store-db
      - purge: StatefulSet shop/store-db
      - gone: [Service shop/store-db, WebApp shop/store]
      - exists: Secret shop/store-db
