version: 1
data: {teams: teams.csv}
vars: {model: openai/gpt-4o}
steps:
  choose:
    prompt: {text: Choose.}
    model: vars.model # expect: plain-text write "{{ vars.model }}"
    output: &chosen
      type: object
      required: [team, others]
      properties: {team: {type: string}, others: {type: array, items: {type: string}}}
    choices:
      team: data.teams | map(attribute='name')
      others[]: data.teams | map(attribute='name')
    routes:
      - {when: output.team == 'biling', end: 1} # expect: impossible-value Did you mean `billing`?
      - {when: "'shiping' in output.others", end: 2} # expect: impossible-value Did you mean `shipping`?
      - {when: output.team == 'billing', end: "{{ data.teams[output.team] }}"} # expect: type-mismatch selectattr
      - goto: stand_in
  stand_in:
    prompt: {text: Choose.}
    output: *chosen
    choices:
      team: data.teams | map(attribute='name')
      output.others: "['a']" # expect: unknown-field leave out `output.`
    degrade: {value: {team: nobody, others: []}}
    routes:
      - {when: output.team == 'nobody', end: 3}
      - goto: no_echo
  no_echo:
    prompt: {text: Choose.}
    output: *chosen
    choices:
      team: data.teams | map('name') # expect: unknown-name map(attribute='name')
    routes:
      - {goto: gather, with: {email: "{{ (data.teams | from_items('name', 'email'))[output.team] }}"}}
  gather:
    each: data.teams
    as: team
    carry: ""
    set: "{{ carry }} {{ item }}" # expect: unknown-name names its item `team`
    routes:
      - end:
          - "{{ carry }}" # expect: unknown-name the last one is `output`
          - "{{ team }}" # expect: unknown-name only under `each`
