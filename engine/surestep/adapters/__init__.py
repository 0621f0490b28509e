"""The port's adapter to the real world: models, tools, people and the clock."""
