"""Random workflows, written with the care of a user: mostly right, and now and then wrong."""

import json

from check.generators.data import LINE, RECORD, sample

SLIP = 0.03
KINDS = ["prompt", "prompt", "prompt", "call", "set", "ask", "each", "parallel"]
RECORD_IN = {"each": "output[0]", "parallel": "output.left"}

GUARDED_USES = [
    ("@.note is defined", "@.note | upper"),
    ("@.note", "@.note ~ '!'"),
    ("@.owner is not none", "@.owner | length"),
    ("@.either is string", "@.either | upper"),
    ("@.lines", "@.lines[0].price + 1"),
    ("@.lines | length > 1", "@.lines[1].sku"),
    ("@.act.type == 'pay'", "@.act.amount + @.act.what"),
    ("@.act.type != 'pay'", "@.act.what | upper"),
    ("@.extra.label", "@.extra.level + 1"),
    ("@.name in @.prices", "@.prices[@.name] + 1"),
]
VAR_USES = [
    ("vars.tags", "vars.tags[0] | upper"),
    ("vars.cap", "vars.cap + vars.rounds"),
    ("vars.floor > input.size", "vars.floor * 2"),
    ("input.kind in vars.tags", "input.lines[:vars.rounds] | length"),
]
TABLES = [
    ["@.kind == 'a'", "@.kind == 'b'", "@.kind == 'c'"],
    ["@.kind in ['a', 'c']", "@.kind == 'b'"],
    ["@.size < 2", "@.size == 2", "@.size > 2"],
    ["@.ok and @.size > 0", "not @.ok", "@.size == 0"],
    ["@.owner is none", "@.owner", "@.owner == ''"],
    ["@.note is defined", "@.note is not defined"],
    ["@.act.type == 'pay'", "@.act.type == 'say'"],
    ["@.lines | length > 1", "@.lines | length == 1", "not @.lines"],
]


class Author:
    def __init__(self, random):
        self.random = random
        self.names = [f"s{index}" for index in range(random.randint(2, 5))]
        self.kinds = {name: random.choice(KINDS) for name in self.names}
        self.features = set(self.kinds.values())

    def slips(self):
        return self.random.random() < SLIP

    def record_of(self, name):
        return RECORD_IN.get(self.kinds[name], "output")

    def workflow(self):
        steps = {name: self.step(index) for index, name in enumerate(self.names)}
        tools = {"fetch": {"input": LINE, "output": RECORD}}
        self.files = {
            "rows.jsonl": "\n".join(json.dumps(sample(RECORD, self.random)) for _ in range(30)),
            "record.json": json.dumps(sample(RECORD, self.random)),
            "library.json": json.dumps(
                {
                    "tools": tools,
                    "data": {"rows": "rows.jsonl", "record": {"file": "record.json", "schema": RECORD}},
                    "vars": {"rounds": 1, "floor": 0.5, "tags": ["a"], "cap": None},
                }
            ),
        }
        profiles = {"other": {"vars": self.overrides()}}
        return {"version": 1, "use": ["library.json"], "input": RECORD, "profiles": profiles, "steps": steps}

    def overrides(self):
        values = {"rounds": [0, 2], "floor": [-1, 2.5], "tags": [[], ["b", ""]], "cap": [None, 2]}
        chosen = {name: self.random.choice(values[name]) for name in self.random.sample(sorted(values), 2)}
        return chosen | ({self.random.choice(sorted(values)): "text"} if self.slips() else {})

    def use(self, *records):
        """An expression that reads from a record, the state or another step."""
        name = self.random.choice(self.names)
        step, output = f"steps.{name}", f"steps.{name}.{self.record_of(name)}"
        guard, use = self.random.choice(GUARDED_USES)
        if self.slips():
            guard = self.random.choice(GUARDED_USES)[0]
        record = self.random.choice([*records, "input", output, "state.kept", "state.count"])
        if self.random.random() < 0.2:
            record = self.random.choice(["vars", "data.record", f"data.rows[{self.random.randrange(30)}]"])
            self.features.add(record[:4])
        if record == "vars":
            guard, use = self.random.choice(VAR_USES)
        elif record == "state.count":
            guard, use = "state.count is defined", "state.count + 1"
        elif record == "state.kept":
            guard = f"state.kept and {guard}"
        elif record.startswith("steps"):
            outer = [f"{step}.output", f"{step}.visits > 0 and not {step}.degraded", f"{output}.kind"]
            guard = f"{f'{step}.visits' if self.slips() else self.random.choice(outer)} and {guard}"
        if self.slips():
            guard = self.random.choice(["true", f"not ({guard})", guard.replace(" and ", " or ")])
        self.features.add("guard")
        return f"{{{{ ({use}) if {guard} else 0 }}}}".replace("@", record)

    def goto(self, index, target, *records):
        state = {"count": "{{ state.count | default(0) + 1 }}", "kept": f"{{{{ {records[-1]} }}}}"}
        state["seen"] = self.use(*records)
        way = {"goto": self.names[target], "with": dict(self.random.sample(sorted(state.items()), 2))}
        if target <= index:
            self.features.add("loop")
            way |= (
                {}
                if self.slips()
                else {
                    "max": self.random.choice([1, 2, "input.size", "vars.rounds", "vars.rounds + input.size"])
                }
            )
        return way

    def step(self, index):
        kind = self.kinds[self.names[index]]
        step = self.work(kind, index)
        if kind != "set":
            for policy in ("degrade", "on_error")[: 1 if kind == "ask" else 2]:
                step |= self.policy(policy, index)
        if kind == "prompt" and self.random.random() < 0.2:
            rule = self.random.choice(GUARDED_USES)[0].replace("@", "output")
            step["rules"] = [{"check": rule, "message": f"No. {self.use('output')}"}]
        return step | {"routes": self.routes(index)}

    def work(self, kind, index):
        if kind == "parallel":
            left = self.work("prompt", index) | self.policy("degrade", index)
            return {"parallel": {"left": left, "right": self.work("call", index)}}
        if kind == "each":
            return {"each": "input.lines", **self.work("prompt", index)}
        if kind == "set":
            return {"set": "{{ state.kept | default(input) }}"}
        if kind == "call":
            return {"call": "fetch", "args": {"sku": f"#{self.use()}", "price": 1}}
        text = f"Go on. {self.use()}"
        return {kind: text if kind == "ask" else {"text": text}, "output": RECORD}

    def policy(self, name, index):
        roll = self.random.random()
        if roll < 0.35:
            self.features.add("policy edge")
            return {name: self.goto(index, self.random.randrange(len(self.names)), "input")}
        kind = self.kinds[self.names[index]]
        if roll > 0.5 or kind == "parallel":
            return {}
        return {name: {"skip": True} if kind == "each" and roll < 0.45 else {"value": "{{ input }}"}}

    def routes(self, index):
        output = self.record_of(self.names[index])
        routes = [{"when": "not output", "end": 0}] if output == "output[0]" and not self.slips() else []
        if self.random.random() < 0.4:
            when = self.random.choice(GUARDED_USES)[0].replace("@", output)
            routes.append({"when": when, **self.goto(index, self.random.randint(0, index), output)})
        table = [when.replace("@", output) for when in self.random.choice(TABLES) if not self.slips()]
        for number, when in enumerate(table):
            if index + 1 < len(self.names) and (number == 0 or self.random.random() < 0.7):
                target = index + 1 if number == 0 else self.random.randrange(index + 1, len(self.names))
                routes.append({"when": when, **self.goto(index, target, output)})
            else:
                routes.append({"when": when, "end": self.use(output)})
        if table and self.random.random() < 0.3:
            del routes[-1]["when"]
        return routes or [{"end": 0}]
