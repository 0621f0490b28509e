"""Random workflows, written with the care of a user: mostly right, and now and then wrong."""

from check.generators.data import LINE, RECORD

SLIP = 0.03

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
        self.features = set()

    def slips(self):
        return self.random.random() < SLIP

    def workflow(self):
        steps = {name: self.step(index) for index, name in enumerate(self.names)}
        tools = {"fetch": {"input": LINE, "output": RECORD}}
        return {"version": 1, "input": RECORD, "tools": tools, "steps": steps}

    def use(self, *records):
        """An expression that reads from a record, the state or another step."""
        step = f"steps.{self.random.choice(self.names)}"
        guard, use = self.random.choice(GUARDED_USES)
        if self.slips():
            guard = self.random.choice(GUARDED_USES)[0]
        record = self.random.choice([*records, "input", f"{step}.output", "state.kept", "state.count"])
        if record == "state.count":
            guard, use = "state.count is defined", "state.count + 1"
        elif record == "state.kept":
            guard = f"state.kept and {guard}"
        elif record.startswith("steps"):
            outer = [f"{step}.output", f"{step}.visits > 0 and not {step}.degraded", f"{step}.output.kind"]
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
            way |= {} if self.slips() else {"max": self.random.choice([1, 2, "input.size"])}
        return way

    def step(self, index):
        kind = self.random.choice(["prompt", "prompt", "prompt", "call", "set", "ask"])
        step = {
            "prompt": {"prompt": {"text": f"Go. {self.use()}"}, "output": RECORD},
            "call": {"call": "fetch", "args": {"sku": f"#{self.use()}", "price": 1}},
            "set": {"set": "{{ state.kept | default(input) }}"},
            "ask": {"ask": f"Well? {self.use()}", "output": RECORD},
        }[kind]
        if kind != "set":
            for policy in ("degrade", "on_error")[: 1 if kind == "ask" else 2]:
                step |= self.policy(policy, index)
        if kind == "prompt" and self.random.random() < 0.2:
            rule = self.random.choice(GUARDED_USES)[0].replace("@", "output")
            step["rules"] = [{"check": rule, "message": f"No. {self.use('output')}"}]
        return step | {"routes": self.routes(index)}

    def policy(self, name, index):
        roll = self.random.random()
        if roll < 0.35:
            self.features.add("policy edge")
            return {name: self.goto(index, self.random.randrange(len(self.names)), "input")}
        return {name: {"value": "{{ input }}"}} if roll < 0.5 else {}

    def routes(self, index):
        routes = []
        if self.random.random() < 0.4:
            when = self.random.choice(GUARDED_USES)[0].replace("@", "output")
            routes.append({"when": when, **self.goto(index, self.random.randint(0, index), "output")})
        table = [when.replace("@", "output") for when in self.random.choice(TABLES) if not self.slips()]
        for number, when in enumerate(table):
            if index + 1 < len(self.names) and (number == 0 or self.random.random() < 0.7):
                target = index + 1 if number == 0 else self.random.randrange(index + 1, len(self.names))
                routes.append({"when": when, **self.goto(index, target, "output")})
            else:
                routes.append({"when": when, "end": self.use("output")})
        if table and self.random.random() < 0.3:
            del routes[-1]["when"]
        return routes or [{"end": 0}]
