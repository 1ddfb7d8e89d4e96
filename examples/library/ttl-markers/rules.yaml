# With these rules, whoever may annotate or label an object may delete it.
params:
  markers:
    default: [tend, kube-janitor, kyverno, k8s-ttl-controller]
    description: The tools whose markers count.
variables:
  expires: expiry(object, params.markers)
  propagation: object.metadata.?annotations[?'cleanup.kyverno.io/propagation-policy'].orValue('Background')
rules:
  - name: ttl-markers
    description: Deletes any object when the TTL or date that it is marked with runs out.
    dryRun: true
    resource: "*"
    # Kubernetes copies an owner's annotations or labels to these kinds. A copy
    # can outlive the original, and would then take a running workload down.
    # Endpoints get their Service's labels, and no owner reference.
    when: >-
      object.kind != 'Endpoints' &&
      !(object.kind in ['ReplicaSet', 'ControllerRevision', 'EndpointSlice'] &&
        has(object.metadata.ownerReferences)) &&
      variables.expires.hasValue()
    actions: &actions
      - when: variables.propagation == 'Background'
        deleteExpired: {at: variables.expires}
      - when: variables.propagation == 'Foreground'
        deleteExpired: {at: variables.expires, propagation: Foreground}
      - when: variables.propagation == 'Orphan'
        deleteExpired: {at: variables.expires, propagation: Orphan}
      - id: warn
        when: "!(variables.propagation in ['Background', 'Foreground', 'Orphan'])"
        event:
          type: Warning
          reason: UnknownPropagationPolicy
          message: This object will not expire, since "${variables.propagation}" is not Background, Foreground or Orphan.

  - name: ttl-markers-namespaces
    description: The same for Namespaces, which "*" leaves out. A Namespace takes its contents along.
    dryRun: true
    resource: namespaces
    match:
      excludeNamespaces: [default]
    when: variables.expires.hasValue()
    actions: *actions
