rules:
  - name: claims
    resource: sts
    actions: [{delete: {archive: {keepFor: 1d, volumes: false}}}]
