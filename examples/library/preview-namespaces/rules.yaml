# Put your chat's webhook in the URL, and allow its host with --allow-host. No preview goes until its notice is delivered.
# Name the owner with the annotation example.com/owner. To snooze, annotate the Namespace with kubetend.io/keep-until.
# To set another lifetime, annotate it with kubetend.io/ttl (7d, forever) or kubetend.io/expires.
rules:
  - name: preview-namespace-expiry
    # scan: waste: it is a preview that is past its date
    description: Archives and deletes a preview Namespace three days after its creation, and tells its owner a day ahead.
    dryRun: true
    resource: namespaces
    # Argo CD or Flux would create the Namespace again, without its data.
    match: &previews
      labelSelector: >-
        environment=preview,!app.kubernetes.io/instance,!argocd.argoproj.io/instance,!kustomize.toolkit.fluxcd.io/name
    variables:
      annotations: object.metadata.?annotations.orValue({})
      created: timestamp(object.metadata.creationTimestamp)
      marked: variables.annotations.exists(key, key in ['kubetend.io/ttl', 'kubetend.io/expires'])
      # Not expiry().orValue(...): `forever` is an empty optional too, and would get the default.
      expires: "variables.marked ? expiry(object, ['tend']) : optional.of(variables.created + duration('3d'))"
      shortLived: variables.expires.optMap(t, t - variables.created < duration('1d')).orValue(false)
    when: "!('argocd.argoproj.io/tracking-id' in variables.annotations)"
    limit: {haltAbove: 20, within: 1h}
    actions:
      - when: "!variables.shortLived"
        deleteExpired:
          at: variables.expires
          # The archive keeps its contents and its volumes.
          archive: &archive {keepFor: 14d, secrets: true}
          notice:
            period: 1d
            steps: &tellOwner
              - http:
                  url: https://chat.example.com/post
                  body:
                    text: >-
                      ${variables.annotations[?'example.com/owner'].orValue('Whoever owns it')}:
                      the preview ${object.metadata.name} will be deleted at ${deletesAt}. To keep it longer, run
                      kubectl annotate --overwrite namespace ${object.metadata.name} kubetend.io/keep-until=YYYY-MM-DD
                  # Some chats refuse a message with the status 200.
                  expect: type(response.body) != map || response.body.?ok.orValue(true)
      # A day's notice would outlast this preview's whole life.
      - when: variables.shortLived
        deleteExpired: {at: variables.expires, archive: *archive, notice: {period: 1h, steps: *tellOwner}}

  - name: preview-namespace-warning
    description: Also raises a Warning Event, an hour before the announced time.
    dryRun: true
    resource: namespaces
    match: *previews
    when: object.metadata.?annotations[?'kubetend.io/deletes-at'].optMap(t, age(t) >= duration('-1h')).orValue(false)
    actions:
      - event:
          type: Warning
          reason: PreviewExpiring
          message: This namespace will be deleted in an hour. To keep it, annotate it with kubetend.io/keep-until.
