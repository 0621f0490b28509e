"""A target that Surestep does not reach yet."""

from typing import NamedTuple


class OpenTarget(NamedTuple):
    """Its miss is printed. Only passing `ceiling`, today's figure with room for drift, fails a benchmark."""

    name: str
    target: float
    ceiling: float

    def holds(self, figure: float) -> bool:
        verdict = (
            "Met" if figure <= self.target else "MISSED" if figure <= self.ceiling else "MISSED, AND WORSE"
        )
        print(f"{verdict}: {self.name} is {figure:.2f} (target {self.target}; fails above {self.ceiling}).")
        return figure <= self.ceiling
