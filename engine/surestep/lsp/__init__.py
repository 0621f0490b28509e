"""The language server, which reads checked programs. Needs the `lsp` extra.

`handlers.py` joins each request to the file that answers it. `project.py` keeps the checks, and `outline.py`
says what each key and value of a file is for.
"""

from importlib.util import find_spec

from surestep.errors import MissingExtraError

if find_spec("pygls") is None:
    raise MissingExtraError("The language server", "lsp")
