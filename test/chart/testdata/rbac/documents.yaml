---
apiVersion: kubetend.io/v1
kind: Rules
rules:
  - &base
    name: first
    resource: pods
    actions:
      - event:
          type: Normal
          reason: Seen
          message: |
            --- is no separator here
  - name: own-keys-win
    resource: secrets
    actions: [{delete: {}}]
    <<: *base
  - <<: [{resource: services}, *base]
    name: first-source-wins
---
# An empty document.
--- # The third.
rules:
  - name: job-elsewhere
    resource: configmaps
    when: namespaceObject.metadata.name != ''
    actions:
      - job:
          namespace: ${object.metadata.namespace}
          spec: {template: {spec: {containers: [{name: a, image: a}]}}}
--- {"rules": [{"name": "json", "resource": "leases", "actions": [{"delete": {}}]}]}
