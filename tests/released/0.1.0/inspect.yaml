version: 1
input: count.json
steps:
  look:
    ask: "Is parcel {{ input.n }} fragile?"
    output: {type: boolean}
