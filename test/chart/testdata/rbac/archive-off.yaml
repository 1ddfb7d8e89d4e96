rules:
  - name: claims
    resource: [pvc, ns]
    match: {names: [a]}
    actions: [{delete: {archive: false}}]
