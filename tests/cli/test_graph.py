import pytest

from surestep.report.graph import as_dot, build_graph
from surestep.spec.loader import compile_file


@pytest.fixture
def workflow(write):
    write("b.yaml", "steps: {b: {set: 1}}")
    text = """
        steps:
          a:
            prompt: {text: x}
            degrade: {fail: no}
            routes:
              - {when: 'output == "<b>"', goto: a, max: 2}
              - goto: end
          end: {parallel: {sub: {workflow: b.yaml, each: "[1, 2]", on_error: {skip: true}}}}
        """
    return write("a.yaml", text)


def test_every_way_out_is_an_edge_between_nodes(workflow):
    graph = build_graph(compile_file(workflow).program)
    edges = {edge.id: (edge.target, edge.label) for edge in graph.edges}
    assert edges["a.yaml#a/routes/0"] == ("a.yaml#a", 'output == "<b>", max 2')
    assert edges["a.yaml#a/routes/1"] == ("a.yaml#end", "otherwise")
    assert edges["a.yaml#a/degrade"] == ("a.yaml/fail", "degrade")
    assert edges["a.yaml#end.sub/on_error"] == ("a.yaml#end.sub", "on_error: skip")
    assert edges["a.yaml#end.sub/runs"] == ("b.yaml/start", "runs")
    assert {end for edge in graph.edges for end in (edge.source, edge.target)} == {n.id for n in graph.nodes}
    assert r'label="output == \"<b>\", max 2"' in as_dot(graph)


def test_mermaid_keeps_labels_as_text(workflow, cli):
    drawn = cli("graph", workflow).stdout
    assert 'n1 -->|"output == #34;#60;b#62;#34;, max 2"| n1' in drawn
    assert "sub<br/>workflow b.yaml<br/>each [1, 2]" in drawn


def test_a_workflow_that_does_not_load_is_refused(write, cli):
    done = cli("graph", write("a.yaml", "steps: {a: {set: 1, routes: [{goto: b}]}}"))
    assert (done.returncode, done.stdout) == (2, "")
    assert "unknown-step" in done.stderr
