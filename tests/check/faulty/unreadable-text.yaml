version: 1
input: ../schemas/ticket.yaml
steps:
  convert:
    set:
      written: "{{ 'abc' | int }}"  # expect: type-mismatch Can't read
      member: "{{ input.tier | float }}"  # expect: type-mismatch `float` always fails
      each: "{{ ['one', 'two'] | map('int') }}"  # expect: type-mismatch `int` always fails
      day: "{{ '2026-02-30' | weekday }}"  # expect: type-mismatch as a date
      argument: "{{ run.today | days_until('31/12/2026') }}"  # expect: type-mismatch as a date
      readable: "{{ '12' | int + '1.5' | float + run.today | days_until('2026-12-31') }}"
      excused: "{{ 'abc' | int(0) + 'ff' | int(base=16) }}"
      guarded: "{% for n in ['1', 'many'] if n is matches('[0-9]') %}{{ n | int }}{% endfor %}"
      from_data: "{{ input.text | int }}"
