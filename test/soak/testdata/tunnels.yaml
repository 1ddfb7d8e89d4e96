# A finalizer rule that reloads empty and bring back.
rules:
  - name: close
    resource: tunnels.soak.example.com
    match:
      labelSelector: managed=true
    actions:
      - addFinalizer: soak.example.com/tend
      - cleanup:
          timeout: 4s
          onTimeout: release
          steps:
            - http:
                url: http://HOOKS/close/${object.metadata.uid}
