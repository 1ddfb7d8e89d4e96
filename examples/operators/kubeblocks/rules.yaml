rules:
  - name: kubeblocks-expired-backups
    description: Deletes a Backup at the expiration in its status. One without an expiration stays.
    resource: backups.dataprotection.kubeblocks.io
    actions:
      - deleteExpired:
          at: object.?status.?expiration
          propagation: Background
