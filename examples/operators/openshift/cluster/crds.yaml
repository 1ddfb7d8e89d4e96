# A stand-in with only the fields that the rules and their tests need. Do not apply it where the operator is installed.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusteroperators.config.openshift.io
spec:
  group: config.openshift.io
  names: {kind: ClusterOperator, plural: clusteroperators}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object}
            status:
              type: object
              properties:
                conditions:
                  type: array
                  items:
                    type: object
                    required: [type, status, lastTransitionTime]
                    # No observedGeneration, as in the real type.
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                versions:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      version: {type: string}
                relatedObjects:
                  type: array
                  items:
                    type: object
                    required: [group, resource, name]
                    properties:
                      group: {type: string}
                      resource: {type: string}
                      namespace: {type: string}
                      name: {type: string}
