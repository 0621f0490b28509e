"""Makes one call to a tool. The gate, `confirm`, retries and redaction are the interpreter's."""

from surestep.adapters.tools.runner import Signature
from surestep.adapters.tools.toolbox import Toolbox

__all__ = ["Signature", "Toolbox"]
