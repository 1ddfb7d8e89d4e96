persistentvolumes:
  metadata:
    labels:
      kubetend.io/retained-by: tend
    annotations:
      kubetend.io/retained: '{"version":1,"instance":"tend","stateNamespace":"home","rule":"unused","policy":"Delete","volumeUID":"v","claimUID":"c","with":{"kind":"Namespace","name":"shop","uid":"ns"},"at":"2030-01-31T09:00:00Z","until":"2030-02-03T09:00:00Z"}'
  spec:
    persistentVolumeReclaimPolicy: Retain
