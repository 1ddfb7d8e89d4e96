# The cleanup calls provisioner Pods by address, so `tend run` needs an
# --allow-host that covers the Pod network, such as '10.244.*:8929'.
# The finalizer, and the provisioners' namespace and label, are stand-ins: put in your own.
rules:
  - name: arango-local-volumes
    description: Deletes stale and released local volumes, and has their folders removed from the node.
    resource: persistentvolumes
    related:
      storage:
        resource: arangolocalstorages.storage.arangodb.com
        where: >-
          item.spec.storageClass.name == object.spec.?storageClassName.orValue('') &&
          object.metadata.?ownerReferences.orValue([]).exists(o, o.uid == item.metadata.uid)
      # One namespace only: a Pod elsewhere must not be able to pose as a provisioner.
      provisioners:
        resource: pods
        namespace: arangodb
        labelSelector: {role: provisioner}
        where: >-
          item.spec.?nodeName.orValue('') == object.metadata.annotations['storage.arangodb.com/node-name'] &&
          condition(item, 'Ready').status == 'True'
    variables:
      # An error, which keeps the finalizer, while the node has no ready provisioner.
      provisioner: related.provisioners[0]
    when: size(related.storage) > 0
    actions:
      - when: object.status.phase == 'Available'
        deleteExpired: {after: 24h}
      - when: object.status.phase == 'Released' && object.spec.persistentVolumeReclaimPolicy == 'Delete'
        delete: {}
      # Without addFinalizer, this adopts the finalizer that the volume was created with.
      - cleanup:
          finalizer: storage.arangodb.com/cleanup
          steps:
            - http:
                url: http://${variables.provisioner.status.podIP}:${variables.provisioner.spec.containers[0].ports[0].containerPort}/remove
                body:
                  localPath: ${object.spec.local.path}

  - name: arango-available-volumes
    description: Counts the volumes of the storage class that a claim could still bind to.
    resource: arangolocalstorages.storage.arangodb.com
    related:
      available:
        resource: persistentvolumes
        where: >-
          item.spec.?storageClassName.orValue('') == object.spec.storageClass.name &&
          item.status.phase == 'Available' &&
          !has(item.metadata.deletionTimestamp) &&
          !(item.metadata.?ownerReferences.orValue([]).exists(o, o.uid == object.metadata.uid) &&
            age(item.metadata.creationTimestamp) >= duration('24h'))
    actions:
      - patch:
          subresource: status
          merge:
            status:
              availableVolumes: ${size(related.available)}
