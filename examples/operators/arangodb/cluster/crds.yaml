# A stand-in with only the fields that the rules and their tests need. Do not apply it where the operator is installed.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: arangolocalstorages.storage.arangodb.com
spec:
  group: storage.arangodb.com
  names: {kind: ArangoLocalStorage, plural: arangolocalstorages}
  scope: Cluster
  versions:
    - name: v1alpha
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [storageClass]
              properties:
                storageClass:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string}
            status:
              type: object
              properties:
                availableVolumes: {type: integer}
