rules:
  - name: blue-green
    description: Starts each new image beside the old one, and switches the Service once all its replicas are ready.
    resource: bluegreens.platform.example.com
    reportTo: Ready
    variables:
      side: object.metadata.name + '-' + hash(object.spec.image).substring(0, 8)
      # The status remembers this if the Service is deleted.
      serving: related.front[?0].?metadata.?annotations[?'platform.example.com/image'].or(object.?status.?serving).orValue('')
      image: "ready(children.next) ? object.spec.image : variables.serving"
    related:
      sides: {resource: deployments.apps, owned: true}
      front: {resource: services, name: "${object.metadata.name}"}
    status:
      serving: "${variables.serving == '' ? omit() : variables.serving}"
    actions:
      # No prune: that would delete the old side as soon as the new one exists.
      - id: next
        apply:
          owned: true
          object:
            apiVersion: apps/v1
            kind: Deployment
            metadata: {name: "${variables.side}"}
            spec:
              replicas: ${object.spec.?replicas.orValue(1)}
              selector: {matchLabels: {side: "${variables.side}"}}
              template:
                metadata: {labels: {side: "${variables.side}"}}
                spec: {containers: [{name: app, image: "${object.spec.image}"}]}
      - id: service
        when: variables.image != ''
        apply:
          owned: true
          object:
            apiVersion: v1
            kind: Service
            metadata:
              name: ${object.metadata.name}
              annotations: {platform.example.com/image: "${variables.image}"}
            spec:
              selector: {side: "${object.metadata.name}-${hash(variables.image).substring(0, 8)}"}
              ports: [{port: 80, targetPort: 8080}]
      - wait: {until: ready(children.next), message: "${object.spec.image} is starting"}
      # A wait is asked again of the API server before a delete below it.
      - wait: children.service.spec.selector.side == variables.side
      - when: item.metadata.name != variables.side
        delete: {target: sides}
