rules:
  - name: web-apps
    description: Runs a WebApp with a database of its own, and migrates that before each new image is rolled out.
    resource: webapps.platform.example.com
    reportTo: Ready
    variables:
      name: object.metadata.name
      db: object.metadata.name + '-db'
    status:
      url: http://${children.service.metadata.name}.${object.metadata.namespace}.svc
      readyReplicas: ${children.web.status.readyReplicas}
    actions:
      - addFinalizer: platform.example.com/web-app
      # Not owned: the database's claim outlives the WebApp, and is of no use without its password.
      # The label keeps the recipe unused-secrets off it.
      - id: password
        create:
          object:
            apiVersion: v1
            kind: Secret
            metadata: {name: "${variables.db}", labels: {platform.example.com/web-app: "${variables.name}"}}
            stringData: {password: "${random(32)}"}
      - id: address
        apply:
          owned: true
          prune: true
          object:
            apiVersion: v1
            kind: Service
            metadata: {name: "${variables.db}"}
            spec: {clusterIP: None, selector: {database: "${variables.name}"}, ports: [{port: 5432}]}
      - id: database
        apply:
          owned: true
          prune: true
          object:
            apiVersion: apps/v1
            kind: StatefulSet
            metadata: {name: "${variables.db}"}
            spec:
              serviceName: ${variables.db}
              selector: {matchLabels: {database: "${variables.name}"}}
              template:
                metadata: {labels: {database: "${variables.name}"}}
                spec:
                  containers:
                    - name: postgres
                      image: postgres:17
                      env:
                        - {name: POSTGRES_PASSWORD, valueFrom: &password {secretKeyRef: {name: "${variables.db}", key: password}}}
                      readinessProbe: {exec: {command: [pg_isready, -h, localhost]}}
                      volumeMounts: [{name: data, mountPath: /var/lib/postgresql/data, subPath: data}]
              volumeClaimTemplates:
                - metadata: {name: data}
                  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      - wait: {until: ready(children.database), message: the database is starting}
      # A Job's template cannot change, so a new image replaces the Job, which runs it again.
      - id: migrate
        apply:
          owned: true
          prune: true
          replace: true
          object:
            apiVersion: batch/v1
            kind: Job
            metadata: {name: "${variables.name}-migrate"}
            spec:
              template:
                spec:
                  restartPolicy: Never
                  containers:
                    - name: migrate
                      image: ${object.spec.image}
                      args: [migrate]
                      env: &env
                        - {name: PGHOST, value: "${variables.db}"}
                        - {name: PGPASSWORD, valueFrom: *password}
      - wait: {until: ready(children.migrate), message: the migration is running}
      - id: web
        apply:
          owned: true
          prune: true
          object:
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: "${variables.name}"}
            spec:
              replicas: ${object.spec.?replicas.orValue(omit())}
              selector: {matchLabels: {web: "${variables.name}"}}
              template:
                metadata: {labels: {web: "${variables.name}"}}
                spec: {containers: [{name: web, image: "${object.spec.image}", env: *env}]}
      - id: service
        apply:
          owned: true
          prune: true
          object:
            apiVersion: v1
            kind: Service
            metadata: {name: "${variables.name}"}
            spec: {selector: {web: "${variables.name}"}, ports: [{port: 80, targetPort: 8080}]}
      - wait: {until: ready(children.web), message: the Deployment is rolling out}
      # This prunes the children from the last to the first, so the database outlasts its clients.
      - cleanup: {}
