# A rule that people edit. The condition shows that the answer is saved.
  - name: accounts
    resource: accounts.soak.example.com
    actions:
      - addFinalizer: soak.example.com/tend
      - id: register
        http:
          url: http://HOOKS/register/${object.metadata.uid}
          save: {id: response.body}
      - setCondition:
          type: Seen
          status: true
          reason: Observed
          message: ${object.spec.note}
      - cleanup:
          steps:
            - id: unregister
              http:
                url: http://HOOKS/unregister/${object.metadata.uid}/${saved.id}
