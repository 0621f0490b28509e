"""A long workflow has more steps than `StepTypes` has buckets."""

from random import Random

from surestep.check.infer.step_types import NO_STEPS, UNVISITED
from surestep.check.types.atoms import NUMBER, TEXT

NAMES = [f"s{index}" for index in range(100)]


def test_it_acts_as_a_dictionary_that_is_copied_at_each_change():
    random, versions = Random(0), [(NO_STEPS, {})]
    for _ in range(300):
        types, plain = versions[-1]
        some, held = random.sample(NAMES, 3), random.choice([NUMBER, TEXT])
        match random.randrange(8):
            case 0:
                versions.append((types.without(some), {k: v for k, v in plain.items() if k not in some}))
            case 1:
                kept = [name for name in NAMES if name not in some]
                versions.append((types.only(kept), {k: v for k, v in plain.items() if k in kept}))
            case _:
                versions.append((types.having(some[0], held), {**plain, some[0]: held}))
    for (types, plain), (other, other_plain) in zip(versions, versions[2:], strict=False):
        assert [types[name] for name in NAMES] == [plain.get(name, UNVISITED) for name in NAMES]
        assert set(types.differences(other)) == {n for n in NAMES if plain.get(n) != other_plain.get(n)}
        assert (types == other) == (plain == other_plain)
