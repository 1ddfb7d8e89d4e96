# A stand-in with only the fields that the rules and their tests need. Do not apply it where the operator is installed.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backups.dataprotection.kubeblocks.io
spec:
  group: dataprotection.kubeblocks.io
  names: {kind: Backup, plural: backups}
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [backupPolicyName]
              properties:
                backupPolicyName: {type: string}
                backupMethod: {type: string}
            status:
              type: object
              properties:
                phase: {type: string}
                completionTimestamp: {type: string, format: date-time}
                expiration: {type: string, format: date-time}
