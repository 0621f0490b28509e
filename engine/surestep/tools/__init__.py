"""Makes one call to a tool. The gate, `confirm`, retries and redaction are the interpreter's."""

from surestep.tools.runner import Signature
from surestep.tools.toolbox import Toolbox

__all__ = ["Signature", "Toolbox"]
