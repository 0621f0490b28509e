# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/booking.yaml
cases:
  - name: a room that the search did not find is repaired
    replies:
      talk:
        - Where to, and for how long?
        - {$call: search, args: {city: Lisbon}}
        - There is a double room by the river for 120.
        - {room: lis-9, nights: 2}
        - {$value: {room: lis-1, nights: 2}, text: It is booked.}
    tools:
      search: [[{id: lis-1, name: Double room by the river, price: 120}]]
    answers:
      talk: [Two nights in Lisbon, I'll take it]
    expect:
      status: completed
      structured: {room: lis-1, nights: 2}
      raw_answer: It is booked.
      calls:
        search: [{city: Lisbon}]

  - name: it waits for the guest
    replies:
      talk: ["Where to?"]
    expect:
      status: waiting
      waiting: [{kind: chat, text: "Where to?"}]
