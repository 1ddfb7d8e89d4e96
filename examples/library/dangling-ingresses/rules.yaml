# Deleting an Ingress can release its load balancer, address, DNS record and certificate.
params:
  after:
    default: 7d
    description: How long its Services must have been gone.
rules:
  - name: dangling-ingresses
    description: Deletes an Ingress when all of its Services have been gone for a week.
    dryRun: true
    resource: ingresses.networking.k8s.io
    variables:
      backends: >-
        object.spec.?rules.orValue([]).map(r, r.?http.?paths.orValue([]).map(p, p.backend)).flatten() +
        (has(object.spec.defaultBackend) ? [object.spec.defaultBackend] : [])
      onlyServices: size(variables.backends) > 0 && variables.backends.all(b, has(b.service))
      # Redirects and fixed responses are set in annotations, beside a Service that need not exist.
      # An Ingress may also be there only to get a certificate.
      selfServing: >-
        object.metadata.?annotations.orValue({}).exists(key,
          key.matches('redirect|snippet|/actions[.]|middlewares|default-backend|cert-manager|tls-acme'))
    related:
      services:
        resource: services
        where: variables.backends.exists(b, has(b.service) && b.service.name == item.metadata.name)
    when: variables.onlyServices && !variables.selfServing && !managed(object) && size(related.services) == 0
    for: ${params.after}
    actions:
      - delete: {}
