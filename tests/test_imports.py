"""No modules import each other in a circle, not even inside a function or for type checking alone."""

from graphlib import TopologicalSorter

import grimp


def test_there_is_no_circle():
    graph = grimp.build_graph("surestep", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("surestep.values") < order.index("surestep.cli.run")


def test_every_public_name_can_be_imported():
    import surestep

    assert [name for name in surestep.__all__ if not hasattr(surestep, name)] == []
