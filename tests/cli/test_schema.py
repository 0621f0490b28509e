from support.paths import ROOT


def test_it_prints_the_published_schema(cli):
    assert cli("schema").stdout == (ROOT / "schemas/workflow.schema.json").read_text(encoding="utf-8")
