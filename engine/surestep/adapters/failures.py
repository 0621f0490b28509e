"""An exception from a model or a tool as an outcome that can be journaled."""

from surestep.adapters.masking import Secrets
from surestep.errors import CallError, ErrorKind, ModelError, SurestepError, ToolCrashError
from surestep.interpreter.effects import Failed
from surestep.model import ModelReply
from surestep.values import as_unicode


class BrokenReplyError(ModelError):
    """A reply that is of no use, and that the provider counts all the same."""

    def __init__(self, message: str, billed: ModelReply) -> None:
        super().__init__(message)
        self.billed = billed


def failure_of(error: Exception, secrets: Secrets, kind: ErrorKind, lead: str = "") -> Failed:
    """`kind` is for an error that tells none of its own."""
    if isinstance(error, CallError):
        message = as_unicode(secrets.mask(f"{lead}{error}"))
        exception = error.exception if isinstance(error, ToolCrashError) else None
        billed = error.billed if isinstance(error, BrokenReplyError) else None
        return Failed(error.kind, message, error.retry_after, exception=exception, billed=billed)
    said = str(error) if isinstance(error, SurestepError) else f"raised {type(error).__name__}: {error}"
    return Failed(kind_of(error, kind), as_unicode(secrets.mask(lead + said)))


def kind_of(error: BaseException, otherwise: ErrorKind) -> ErrorKind:
    """Of what a user's own code raised."""
    if isinstance(error, TimeoutError):
        return "timeout"
    return "outage" if isinstance(error, ConnectionError) else otherwise
