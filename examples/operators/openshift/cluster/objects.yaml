apiVersion: apps/v1
kind: Deployment
metadata: {namespace: openshift-machine-api, name: machine-api-operator, generation: 1}
spec:
  replicas: 1
  selector: {matchLabels: {app: machine-api}}
  template:
    metadata: {labels: {app: machine-api}}
    spec:
      containers:
        - {name: operator, image: operator, env: [{name: RELEASE_VERSION, value: 4.20.0}]}
