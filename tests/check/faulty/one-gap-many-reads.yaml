version: 1
steps:
  find:
    prompt: {text: Who owns it?}
    output:
      type: object
      required: [owner, hits]
      properties:
        owner: &person
          type: [object, "null"]
          required: [name, mail]
          properties: {name: {type: string}, mail: {type: string}}
        hits: {type: array, items: {<<: *person, type: object}}
    routes:
      - end:
          name: "{{ output.owner.name }}"  # expect: maybe-missing The same goes for line 17 and line 18.
          mail: "{{ output.owner.mail }}"
          both: "{{ output['owner'].name }} <{{ output.owner.mail }}>"
          hit: "{{ output.hits[0].name }} <{{ output.hits[0].mail }}>"  # expect: maybe-missing may be empty
