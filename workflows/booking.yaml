# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: booking
description: A conversation that ends in a booking, which must be one of the search results.
tools:
  search:
    python: tools/hotels.py:search
    idempotent: true
    output:
      type: array
      items:
        type: object
        properties:
          id: {type: string}
          name: {type: string}
          price: {type: number}
        required: [id, name, price]
steps:
  talk:
    prompt: ../prompts/booking/talk.md
    chat: true
    tools: [search]
    output:
      type: object
      properties:
        room: {type: string, description: The id of the room that the guest chose}
        nights: {type: integer, minimum: 1, maximum: 30}
      required: [room, nights]
      additionalProperties: false
    rules:
      - check: output.room in calls.search | map(attribute='result') | flatten | map(attribute='id')
        message: room must be the id of a room that the search found.
    repair: {attempts: 2}
