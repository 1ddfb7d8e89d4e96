rules:
  - name: owner
    resource: databases.example.com
    actions: [{delete: {archive: 1d}}]
