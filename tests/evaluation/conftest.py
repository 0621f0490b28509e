import pytest

import surestep


@pytest.fixture
def echo(write, tmp_path, monkeypatch):
    """Loads echo.yaml, whose result has its input `given` as `got`, with that schema."""
    monkeypatch.chdir(tmp_path)

    def echo(schema="{}"):
        text = f"""
            version: 1
            input: {{type: object, required: [given], properties: {{given: {{}}}}}}
            output: {{type: object, properties: {{got: {schema}}}}}
            steps: {{echo: {{set: {{got: "{{{{ input.given }}}}"}}}}}}
        """
        return surestep.load(write("echo.yaml", text))

    return echo
