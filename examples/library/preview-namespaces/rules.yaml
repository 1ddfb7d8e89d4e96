# No preview goes until its notice is delivered. To snooze, annotate the Namespace with kubetend.io/keep-until.
# To set another lifetime, annotate it with kubetend.io/ttl (7d, forever) or kubetend.io/expires.
params:
  url:
    description: Your chat's webhook. Allow its host with --allow-host.
    example: https://chat.example.com/post
  selector:
    default: environment=preview
    description: The labels of a preview.
  ttl:
    default: 3d
    description: How long a preview lives, unless it is marked otherwise.
  notice:
    default: 1d
    description: How long ahead its owner is told.
  lastNotice:
    default: 1h
    description: How long ahead a Warning Event is raised, and the owner of a short-lived preview is told.
  ownerAnnotation:
    default: example.com/owner
    description: The annotation that names the owner.
  archiveFor:
    default: 14d
    description: How long a copy is kept.
rules:
  - name: preview-namespace-expiry
    description: Archives and deletes a preview Namespace three days after its creation, and tells its owner a day ahead.
    dryRun: true
    resource: namespaces
    match: &previews
      labelSelector: ${params.selector}
    variables:
      annotations: object.metadata.?annotations.orValue({})
      created: timestamp(object.metadata.creationTimestamp)
      marked: variables.annotations.exists(key, key in ['kubetend.io/ttl', 'kubetend.io/expires'])
      # Not expiry().orValue(...): `forever` is an empty optional too, and would get the default.
      expires: "variables.marked ? expiry(object, ['tend']) : optional.of(variables.created + duration(params.ttl))"
      shortLived: variables.expires.optMap(t, t - variables.created < duration(params.notice)).orValue(false)
    # Its manager would create the Namespace again, without its data.
    when: "!managed(object)"
    limit: {haltAbove: 20, within: 1h}
    actions:
      - id: expire
        when: "!variables.shortLived"
        deleteExpired:
          at: variables.expires
          archive: &archive {keepFor: "${params.archiveFor}", secrets: true}
          notice:
            period: ${params.notice}
            steps: &tellOwner
              - http:
                  url: ${params.url}
                  body:
                    text: >-
                      ${variables.annotations[?params.ownerAnnotation].orValue('Whoever owns it')}:
                      the preview ${object.metadata.name} will be deleted at ${deletesAt}. To keep it longer, run
                      kubectl annotate --overwrite namespace ${object.metadata.name} kubetend.io/keep-until=YYYY-MM-DD
                  # Some chats refuse a message with the status 200.
                  expect: type(response.body) != map || response.body.?ok.orValue(true)
      # The full notice would outlast this preview's whole life.
      - id: expire-soon
        when: variables.shortLived
        deleteExpired: {at: variables.expires, archive: *archive, notice: {period: "${params.lastNotice}", steps: *tellOwner}}

  - name: preview-namespace-warning
    description: Also raises a Warning Event, an hour before the announced time.
    dryRun: true
    resource: namespaces
    match: *previews
    when: object.metadata.?annotations[?'kubetend.io/deletes-at'].optMap(t, age(t) >= duration('-${params.lastNotice}')).orValue(false)
    actions:
      - id: warn
        event:
          type: Warning
          reason: PreviewExpiring
          message: This namespace will be deleted within ${params.lastNotice}. To keep it, annotate it with kubetend.io/keep-until.
