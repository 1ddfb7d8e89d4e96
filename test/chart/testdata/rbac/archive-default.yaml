rules:
  - name: sets
    resource: statefulsets
    actions: [{delete: {}}]
  - name: no-volumes-to-lose
    resource: deployments
    actions: [{delete: {}}]
